package fleet

import (
	"errors"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
)

// fleet is varied servers, and a profile for every five of them, all in one namespace of their own.
type fleet struct {
	*cluster
	servers []server
	in      client.InNamespace
}

// newFleet creates the namespace, and the users' Secrets in it.
func newFleet(c *cluster, size int) fleet {
	f := fleet{cluster: c, in: client.InNamespace(fmt.Sprint("fleet-", size))}
	for i := range size {
		f.servers = append(f.servers, server(i))
	}
	c.addNamespace(string(f.in))
	each(size, func(i int) error {
		if !server(i).readsSecret() {
			return nil
		}
		return c.Create(c.ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: string(f.in), Name: server(i).name()},
			StringData: map[string]string{"token": fmt.Sprintf("%040d", i)},
		})
	})
	return f
}

func (f fleet) profiles() int { return len(f.servers) / serversPerProfile }

// declare creates each profile before its servers, which is the order that costs most.
func (f fleet) declare() {
	each(f.profiles(), func(p int) error {
		servers := f.servers[p*serversPerProfile:][:serversPerProfile]
		err := f.create(v1alpha1.ComputerProfileKind, fmt.Sprint("profile-", p), profileSpec(servers, p%4 == 0))
		for _, s := range servers {
			err = errors.Join(err, f.create(v1alpha1.MCPServerKind, s.name(), s.spec()))
		}
		return err
	})
}

// census is how many objects a fleet has before any pod runs, and how many pods its pools then get.
type census struct{ policies, workloads, secrets, warm int }

func (f fleet) census() census {
	// The broker has one of each, and the namespace's authority is a Secret.
	n := census{policies: 1, workloads: 1, secrets: 2 + f.profiles()}
	for _, s := range f.servers {
		if s.readsSecret() {
			n.secrets++
		}
		v := s.variety()
		if v.remote {
			continue
		}
		n.policies++
		n.secrets += 2 + v.keys
		n.warm += v.warm
		if !v.pooled {
			n.workloads++
		}
	}
	return n
}

func (f fleet) create(kind, name, spec string) error {
	var resource unstructured.Unstructured
	manifest := fmt.Sprintf(`{apiVersion: saucer.dev/v1alpha1, kind: %s, metadata: {namespace: %s, name: %s}, spec: %s}`, kind, f.in, name, spec)
	if err := yaml.Unmarshal([]byte(manifest), &resource); err != nil {
		return err
	}
	return f.Create(f.ctx, &resource)
}

// missingObjects asks for one item of each kind and the count of the rest, which costs the API
// server little. It stops at the first kind that is short.
func (f fleet) missingObjects(n census) int {
	for _, kind := range []struct {
		list client.ObjectList
		want int
	}{
		{&appsv1.DeploymentList{}, n.workloads},
		{&networkingv1.NetworkPolicyList{}, n.policies},
		{&corev1.ServiceList{}, n.workloads},
		{&corev1.SecretList{}, n.secrets},
	} {
		Expect(f.List(f.ctx, kind.list, f.in, client.Limit(1))).To(Succeed())
		have := meta.LenList(kind.list)
		if rest := kind.list.GetRemainingItemCount(); rest != nil {
			have += int(*rest)
		}
		if have != kind.want {
			return kind.want - have
		}
	}
	return 0
}

// runPods does for each Deployment what its controller and a kubelet would.
func (f fleet) runPods(g *gate) {
	var secrets corev1.SecretList
	Expect(f.List(f.ctx, &secrets, f.in)).To(Succeed())
	for i := range secrets.Items {
		g.mount(&secrets.Items[i])
	}
	var deployments appsv1.DeploymentList
	Expect(f.List(f.ctx, &deployments, f.in)).To(Succeed())
	each(len(deployments.Items), func(i int) error {
		deployment := &deployments.Items[i]
		pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
		pod.Namespace, pod.GenerateName = deployment.Namespace, deployment.Name+"-"
		if err := f.Create(f.ctx, pod); err != nil {
			return err
		}
		pod.Status = running(pod.Spec)
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
			Conditions: []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"},
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
			},
		}
		return errors.Join(f.Status().Update(f.ctx, pod), f.Status().Update(f.ctx, deployment))
	})
}

// runPoolPods waits for the pods that the operator creates once the broker answers, and starts them.
func (f fleet) runPoolPods(want int) {
	var pods corev1.PodList
	Eventually(func() (int, error) {
		err := f.List(f.ctx, &pods, f.in, client.HasLabels{v1alpha1.RevisionLabel})
		return len(pods.Items), err
	}).WithPolling(2 * time.Second).Should(Equal(want))
	each(want, func(i int) error {
		pod := &pods.Items[i]
		patch := client.MergeFrom(pod.DeepCopy())
		pod.Status = running(pod.Spec)
		return f.Status().Patch(f.ctx, pod, patch)
	})
}

func running(pod corev1.PodSpec) corev1.PodStatus {
	now, digest := metav1.Now(), strings.Repeat("0", 64)
	status := corev1.PodStatus{Phase: corev1.PodRunning, PodIP: gateIP, StartTime: &now, QOSClass: corev1.PodQOSBurstable}
	for _, condition := range []corev1.PodConditionType{
		corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	statuses := func(containers []corev1.Container) (all []corev1.ContainerStatus) {
		for _, c := range containers {
			s := corev1.ContainerStatus{
				Name: c.Name, Ready: true, Image: c.Image, ImageID: c.Image + "@sha256:" + digest, ContainerID: "containerd://" + digest,
				State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}, Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
			}
			for _, mount := range c.VolumeMounts {
				s.VolumeMounts = append(s.VolumeMounts, corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath})
			}
			all = append(all, s)
		}
		return all
	}
	status.InitContainerStatuses, status.ContainerStatuses = statuses(pod.InitContainers), statuses(pod.Containers)
	for i, c := range pod.InitContainers {
		if c.RestartPolicy == nil {
			status.InitContainerStatuses[i].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
		}
	}
	return status
}

// unready names a resource that is not ready, and says why. It is empty if there is none.
func (f fleet) unready() string {
	var (
		servers  v1alpha1.MCPServerList
		profiles v1alpha1.ComputerProfileList
	)
	Expect(errors.Join(f.List(f.ctx, &servers, f.in), f.List(f.ctx, &profiles, f.in))).To(Succeed())
	for _, s := range servers.Items {
		unknown := s.Status.Server == nil && s.Spec.Remote == nil
		if unknown || !meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionReady) {
			return s.Name + ": " + s.Status.Message
		}
	}
	for _, profile := range profiles.Items {
		if !meta.IsStatusConditionTrue(profile.Status.Conditions, v1alpha1.ConditionReady) {
			return profile.Name + ": " + profile.Status.Message
		}
	}
	return ""
}

// remove stands in for the garbage collector.
func (f fleet) remove() {
	for _, kind := range []client.Object{
		&v1alpha1.ComputerProfile{}, &v1alpha1.MCPServer{},
		&appsv1.Deployment{}, &corev1.Pod{}, &corev1.Service{}, &corev1.Secret{}, &networkingv1.NetworkPolicy{},
		&coordinationv1.Lease{},
	} {
		Expect(f.DeleteAllOf(f.ctx, kind, f.in)).To(Succeed())
	}
}
