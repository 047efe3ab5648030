package sidecar

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// ContainerName is the name of the injected container.
const ContainerName = render.SidecarContainer

const (
	profileVolume = render.ProfileVolume
	tokenVolume   = "saucer-token" //nolint:gosec // The name of a volume.
	emptyVolume   = "saucer-empty"

	profileDir        = "/etc/saucer"
	tokenDir          = "/var/run/saucer" //nolint:gosec // A path.
	tokenFile         = tokenDir + "/token"
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

	imageUser = 65532

	// metricsPortName is how the chart's PodMonitor finds the port.
	metricsPortName = "saucer-metrics"
)

var routerAddress = fmt.Sprintf("127.0.0.1:%d", render.RouterPort)

// routerContainer takes options that are tuned by the pod.
func routerContainer(pod *corev1.PodSpec, opts Options) corev1.Container {
	resources := *opts.Resources
	router := corev1.Container{
		Name:            ContainerName,
		Image:           opts.Image,
		ImagePullPolicy: opts.ImagePullPolicy,
		RestartPolicy:   new(corev1.ContainerRestartPolicyAlways),
		Command:         []string{"/saucer"},
		Args: append([]string{
			"router",
			"--config", profileDir + "/" + v1alpha1.ProfileSecretKey,
			"--policy", profileDir + "/" + v1alpha1.PolicySecretKey,
			"--listen", routerAddress,
			"--generate-token", tokenFile,
			waitFlag, waitForServers(pod).String(),
			"--sidecar",
		}, render.HolderFlags()...),
		// The agent's variables make `kubectl exec -c saucer-router -- /saucer exec …` work.
		Env: slices.Concat(append(agentEnv(), render.RouterPodVariable(), render.RouterStateVariable()),
			render.HolderVariables(), render.GoMemoryLimit(resources), opts.Env),
		Resources: resources,
		VolumeMounts: []corev1.VolumeMount{
			{Name: profileVolume, MountPath: profileDir, ReadOnly: true},
			{Name: tokenVolume, MountPath: tokenDir},
			// Kubernetes mounts the pod's API token into each container that leaves this path free.
			{Name: emptyVolume, MountPath: serviceAccountDir, ReadOnly: true},
			render.RouterStateMount(),
		},
		// The router gives up waiting by itself. The extra minute keeps the kubelet from killing it first.
		StartupProbe:             probe("/readyz", time.Second, render.WaitForServers+time.Minute),
		LivenessProbe:            probe("/healthz", 20*time.Second, time.Minute),
		SecurityContext:          routerSecurity(pod),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	if opts.MetricsPort != 0 {
		port := freePort(pod, opts.MetricsPort)
		router.Args = append(router.Args, "--metrics-listen", fmt.Sprintf(":%d", port))
		router.Ports = []corev1.ContainerPort{{Name: metricsPortName, ContainerPort: port, Protocol: corev1.ProtocolTCP}}
	}
	return router
}

// freePort returns the first port, counting up, that the pod does not declare.
func freePort(pod *corev1.PodSpec, port int32) int32 {
	taken := map[int32]bool{render.RouterPort: true}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, declared := range c.Ports {
			taken[declared.ContainerPort] = true
		}
	}
	for taken[port] {
		port++
	}
	return port
}

func isRouter(c corev1.Container) bool {
	return c.Name == ContainerName && slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool {
		return m.Name == profileVolume && m.MountPath == profileDir
	})
}

// probe runs inside the container: the kubelet sends an httpGet to the pod's address, not to loopback.
func probe(path string, period, patience time.Duration) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{
			Command: []string{"/saucer", "pod", "probe", "http://" + routerAddress + path},
		}},
		PeriodSeconds:    int32(period.Seconds()),
		FailureThreshold: int32(patience.Seconds() / period.Seconds()),
		TimeoutSeconds:   5,
	}
}

// routerSecurity meets the restricted Pod Security Standard whatever the pod's own settings are.
func routerSecurity(pod *corev1.PodSpec) *corev1.SecurityContext {
	security := &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	// Any user but root will do, and some platforms assign one and refuse all others.
	if inherited := pod.SecurityContext; inherited != nil && inherited.RunAsUser != nil && *inherited.RunAsUser == 0 {
		security.RunAsUser = new(int64(imageUser))
	}
	return security
}

func routerVolumes(secret string) []corev1.Volume {
	return []corev1.Volume{
		// Not optional: the kubelet holds the pod until the operator has written the Secret.
		{Name: profileVolume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}},
		render.SmallVolume(tokenVolume),
		render.SmallVolume(emptyVolume),
		render.RouterStateVolume(),
	}
}

func agentEnv() []corev1.EnvVar {
	return []corev1.EnvVar{
		{Name: "SAUCER_URL", Value: "http://" + routerAddress},
		{Name: "SAUCER_TOKEN_FILE", Value: tokenFile},
	}
}

func agentTokenMount() corev1.VolumeMount {
	return corev1.VolumeMount{Name: tokenVolume, MountPath: tokenDir, ReadOnly: true}
}

func isTokenMount(m corev1.VolumeMount) bool {
	return m.Name == tokenVolume && m.MountPath == tokenDir && m.ReadOnly
}
