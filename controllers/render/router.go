package render

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/listener/secure"
)

const (
	// RouterPort is where every router listens.
	RouterPort = 8700
	// WaitForServers is how long a new router stays unready for its servers' sake.
	WaitForServers = 2 * time.Minute
	// SidecarContainer is the name of the router that is injected into a pod.
	SidecarContainer = "saucer-router"
	// ProfileVolume holds a profile's Secret, in every pod that has a router.
	ProfileVolume = "saucer-profile"
	// StateVolume holds what a router remembers, and the results that are too large for its memory.
	StateVolume = "saucer-router-state"

	routerContainer, routerPortName = "router", "http"
	replicaVariable                 = "SAUCER_REPLICA"
	profileDir                      = "/etc/saucer-profile"
	stateDir                        = "/var/lib/saucer"
)

// Routers are the pods of a profile's spec.router.
type Routers struct {
	Group
	profile *v1alpha1.ComputerProfile
}

// RoutersOf is for a profile that has spec.router.
func RoutersOf(profile *v1alpha1.ComputerProfile) Routers {
	return Routers{profile: profile, Group: Group{
		Name: v1alpha1.RouterObjectName(profile.Name), Label: v1alpha1.RouterLabel, ID: v1alpha1.RouterID(profile.Name), Port: RouterPort,
		TokenSecretName: v1alpha1.RouterTokenSecretName(profile.Name), AcceptedSecretName: v1alpha1.RouterAcceptedSecretName(profile.Name),
		subject: ":router:" + profile.Name, app: "router", namespace: profile.Namespace, owners: controlledBy(v1alpha1.ComputerProfileKind, profile),
	}}
}

// URL is where the routers answer inside the cluster.
func (r Routers) URL() string {
	return fmt.Sprintf("%s://%s.%s.svc:%d", secure.Scheme(r.servesHTTPS()), r.Name, r.namespace, RouterPort)
}

func (r Routers) servesHTTPS() bool {
	return r.profile.Spec.Router != nil && r.profile.Spec.Router.TLS != nil
}

// Service leads to the routers.
func (r Routers) Service() *corev1.Service {
	service := sticky(r.service(routerPortName, RouterPort))
	if r.servesHTTPS() {
		port := &service.Spec.Ports[0]
		port.Name, port.AppProtocol = "https", new("https")
	}
	return service
}

// NetworkPolicy admits callers, and the operator's probes, also in a namespace that denies by default.
func (r Routers) NetworkPolicy() *networkingv1.NetworkPolicy { return r.ingressPolicy() }

// StatefulSet runs the routers, whose numbers are their identity as devices. They also get env.
func (r Routers) StatefulSet(images Images, env ...corev1.EnvVar) (*appsv1.StatefulSet, error) {
	spec := r.profile.Spec.Router
	resources := spec.Resources.Requirements(RouterResources())
	router := corev1.Container{
		Name:            routerContainer,
		Image:           images.Saucer,
		ImagePullPolicy: images.PullPolicy,
		Command: slices.Concat([]string{
			"/saucer", "router",
			"--config", profileDir + "/" + routersKey,
			"--policy", profileDir + "/" + v1alpha1.PolicySecretKey,
			"--listen", fmt.Sprintf(":%d", RouterPort),
			"--pod-tls", tokenDir,
			"--wait-for-servers", WaitForServers.String(),
			"--drain-timeout", drainTimeout.String(),
		}, HolderFlags(), tokenFlags()),
		Env: slices.Concat([]corev1.EnvVar{
			fieldVariable(replicaVariable, "metadata.labels['"+appsv1.PodIndexLabel+"']"),
			// These make `kubectl exec POD -- /saucer exec …` work.
			{Name: "SAUCER_URL", Value: fmt.Sprintf("http://127.0.0.1:%d", RouterPort)},
			{Name: "SAUCER_TOKEN_FILE", Value: tokenDir + "/" + currentKey},
			// By this the replicas know one another's keys at a gate, also while their token is replaced.
			{Name: "SAUCER_KEY_SCOPE", Value: string(r.profile.UID)},
			RouterPodVariable(), RouterStateVariable(),
		}, HolderVariables(), GoMemoryLimit(resources), env),
		Ports:        []corev1.ContainerPort{{Name: routerPortName, ContainerPort: RouterPort, Protocol: corev1.ProtocolTCP}},
		Resources:    resources,
		VolumeMounts: []corev1.VolumeMount{RouterStateMount()},
		// The Service needs a moment to stop sending new calls.
		Lifecycle:                &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: int64(drainDelay / time.Second)}}},
		StartupProbe:             r.probe("/readyz", 1, int32((WaitForServers+time.Minute)/time.Second)),
		LivenessProbe:            r.probe("/healthz", 20, 3),
		SecurityContext:          restricted(true),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	pod := restrictedPod(nonRootID)
	pod.Volumes = []corev1.Volume{RouterStateVolume()}
	mount := func(volume corev1.Volume, dir string) {
		pod.Volumes = append(pod.Volumes, volume)
		router.VolumeMounts = append(router.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: dir, ReadOnly: true})
	}
	mount(secretVolume(tokenVolume, r.AcceptedSecretName), tokenDir)
	mount(secretVolume(ProfileVolume, v1alpha1.ProfileSecretName(r.profile.Name)), profileDir)
	if spec.TLS != nil {
		mount(secretVolume(routerTLSVolume, spec.TLS.SecretName), routerTLSDir)
		router.Command = append(router.Command, tlsFlags(routerTLSDir)...)
	}

	if server := spec.AgentServer; server != nil {
		// A namespace has no dot in its name and a number no dash, so no two devices share an id.
		id := fmt.Sprintf("%s-$(%s).%s", r.profile.Name, replicaVariable, r.namespace)
		router.Command = append(router.Command, "--ws-server", AsText(server.URL), "--client-id", id, "--platform", server.Platform)
		file := func(flag string, ref v1alpha1.SecretKey) {
			dir := "/etc/saucer-" + flag
			mount(secretVolume("saucer-"+flag, ref.Name, corev1.KeyToPath{Key: ref.Key, Path: "value"}), dir)
			router.Command = append(router.Command, "--"+flag, dir+"/value")
		}
		file("ws-token-file", server.TokenSecretRef)
		if server.CASecretRef != nil {
			file("ws-ca-file", *server.CASecretRef)
		}
	}
	pod.Containers = []corev1.Container{router}
	meta := metav1.ObjectMeta{Labels: r.labels(), Annotations: map[string]string{EvictableVolumes: StateVolume}}
	template, err := overlay(corev1.PodTemplateSpec{ObjectMeta: meta, Spec: pod}, spec.PodTemplate)
	return r.statefulSet(*spec.Replicas, template), err
}

// RouterPodVariable limits a router's built-in local servers to those that are safe beside its credentials.
func RouterPodVariable() corev1.EnvVar {
	return corev1.EnvVar{Name: "SAUCER_ROUTER_POD", Value: "true"}
}

// HolderFlags tell a router in which pod it runs, so that leases end with that pod. They need HolderVariables.
func HolderFlags() []string { return []string{"--pod", "$(POD_NAME)/$(POD_UID)"} }

// HolderVariables are what HolderFlags refer to, and the namespace for audit lines.
func HolderVariables() []corev1.EnvVar {
	return []corev1.EnvVar{
		fieldVariable("POD_NAME", "metadata.name"),
		fieldVariable("POD_UID", "metadata.uid"),
		fieldVariable("POD_NAMESPACE", "metadata.namespace"),
	}
}

// EvictableVolumes is the annotation that names the local volumes for which Cluster Autoscaler need not keep a node.
const EvictableVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// RouterStateVolume is on disk, since one in memory would count against the router's limit. It has no
// size limit, at which the kubelet would evict the pod with its agent.
func RouterStateVolume() corev1.Volume {
	return emptyDir(StateVolume, corev1.StorageMediumDefault, nil)
}

// RouterStateMount is for the router's container alone.
func RouterStateMount() corev1.VolumeMount {
	return corev1.VolumeMount{Name: StateVolume, MountPath: stateDir}
}

// RouterStateVariable leads a router to that mount. An older image would refuse a flag.
func RouterStateVariable() corev1.EnvVar {
	return corev1.EnvVar{Name: "XDG_STATE_HOME", Value: stateDir}
}

// RouterResources are a router's defaults. A reply may be 100 MiB, and is held more than once on
// its way through.
func RouterResources() corev1.ResourceRequirements { return smallResources("32Mi", "512Mi") }

// GoMemoryLimit makes Go collect garbage before the kernel would kill the container. The last
// tenth is for what the runtime does not count, such as the probes' processes.
func GoMemoryLimit(resources corev1.ResourceRequirements) []corev1.EnvVar {
	limit := resources.Limits.Memory().Value()
	if limit == 0 {
		return nil
	}
	return []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: strconv.FormatInt(limit/10*9>>20, 10) + "MiB"}}
}
