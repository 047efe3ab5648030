package approving

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

var (
	errNoRouter = errors.New("it has the profile's label, but no router of that profile: " +
		"remove the label, or create the pod again")
	errOutdated   = errors.New("its router is too old to know callers: create the pod again")
	errNotRunning = errors.New("its router does not run")
)

// listener is where a pod's router takes requests.
type listener struct {
	port  int32
	https bool
}

func canLabel(profile string) bool { return len(validation.IsValidLabelValue(profile)) == 0 }

// IsReplica reports whether a pod is one of those of a profile's spec.router.
func IsReplica(pod *corev1.Pod, profile *v1alpha1.ComputerProfile) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "StatefulSet" && owner.Name == v1alpha1.RouterObjectName(profile.Name)
}

// routerIn returns nil for a pod whose router does not run, and an error for one that must not get a token.
func routerIn(pod *corev1.Pod, profile *v1alpha1.ComputerProfile, trusted bool) (*listener, error) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil, nil
	}
	isReplica := IsReplica(pod, profile)
	candidates := pod.Spec.Containers
	if !isReplica {
		candidates = slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool {
			return c.Name != render.SidecarContainer
		})
	}
	i := slices.IndexFunc(candidates, func(c corev1.Container) bool { return routes(&c, pod, profile) })
	if i < 0 {
		return nil, errNoRouter
	}
	router := &candidates[i]
	state := statusOf(pod, router.Name)
	if state.State.Running == nil {
		return nil, nil
	}
	if flagOf(router, "--policy") == "" {
		return nil, errOutdated
	}
	if !isReplica {
		// While the router is down, any container of the pod can take its port.
		if state.Started == nil || !*state.Started {
			return nil, errors.New("its router is starting: try again")
		}
		if name := eavesdropper(pod); name != "" && !trusted {
			return nil, fmt.Errorf("its container %s could read your token off the pod's network, and approve its own calls: "+
				"drop that container's capabilities, or add --trust-pod %s", name, pod.Name)
		}
	}
	return listenerOf(router)
}

// routes reports whether a container runs a router on the profile's Secret.
func routes(c *corev1.Container, pod *corev1.Pod, profile *v1alpha1.ComputerProfile) bool {
	line := slices.Concat(c.Command, c.Args)
	isRouter := len(line) > 1 && line[0] == "/saucer" && line[1] == "router"
	mounts := slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == render.ProfileVolume })
	return isRouter && mounts && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Name == render.ProfileVolume && v.Secret != nil && v.Secret.SecretName == v1alpha1.ProfileSecretName(profile.Name)
	})
}

func listenerOf(router *corev1.Container) (*listener, error) {
	address := flagOf(router, "--listen")
	_, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("its router listens at %q, which names no port", address)
	}
	return &listener{port: int32(number), https: flagOf(router, "--tls-cert") != ""}, nil
}

// flagOf returns a flag's last value, as the router takes it.
func flagOf(c *corev1.Container, name string) (value string) {
	line := slices.Concat(c.Command, c.Args)
	for i, word := range line {
		if joined, found := strings.CutPrefix(word, name+"="); found {
			value = joined
		} else if word == name && i+1 < len(line) {
			value = line[i+1]
		}
	}
	return value
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	status := &pod.Status
	all := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses)
	for _, one := range all {
		if one.Name == container {
			return one
		}
	}
	return corev1.ContainerStatus{}
}

// eavesdropper names a container that can capture what goes to the pod's loopback, where a port-forward ends.
func eavesdropper(pod *corev1.Pod) string {
	containers := slices.Clone(pod.Spec.Containers)
	for _, c := range pod.Spec.InitContainers {
		ended := statusOf(pod, c.Name).State.Terminated
		if c.RestartPolicy != nil || ended == nil || ended.ExitCode != 0 {
			containers = append(containers, c)
		}
	}
	for _, c := range pod.Spec.EphemeralContainers {
		if statusOf(pod, c.Name).State.Terminated == nil {
			containers = append(containers, corev1.Container(c.EphemeralContainerCommon))
		}
	}
	for _, c := range containers {
		if canCapture(c.SecurityContext, pod.Spec.SecurityContext) {
			return c.Name
		}
	}
	return ""
}

// canCapture knows that runtimes grant NET_RAW by default, to root and to whoever can become root.
func canCapture(own *corev1.SecurityContext, pod *corev1.PodSecurityContext) bool {
	if own == nil || own.Privileged != nil && *own.Privileged {
		return true
	}
	if own.Capabilities != nil {
		if hasAny(own.Capabilities.Add, "ALL", "NET_RAW", "NET_ADMIN", "SYS_ADMIN") {
			return true
		}
		if hasAny(own.Capabilities.Drop, "ALL", "NET_RAW") {
			return false
		}
	}
	user, nonRoot := own.RunAsUser, own.RunAsNonRoot
	if pod != nil {
		user = cmp.Or(user, pod.RunAsUser)
		nonRoot = cmp.Or(nonRoot, pod.RunAsNonRoot)
	}
	isNonRoot := user != nil && *user != 0 || nonRoot != nil && *nonRoot
	return !isNonRoot || own.AllowPrivilegeEscalation == nil || *own.AllowPrivilegeEscalation
}

func hasAny(capabilities []corev1.Capability, names ...string) bool {
	return slices.ContainsFunc(capabilities, func(capability corev1.Capability) bool {
		return slices.Contains(names, strings.ToUpper(string(capability)))
	})
}
