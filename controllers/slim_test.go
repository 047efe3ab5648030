package controllers

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("The cache", func() {
	It("keeps of a pod what tells why it fails", func() {
		pod := &corev1.Pod{Status: corev1.PodStatus{
			Conditions: []corev1.PodCondition{{Type: corev1.PodInitialized}, {Type: corev1.PodReady, Status: corev1.ConditionFalse}},
			ContainerStatuses: []corev1.ContainerStatus{{
				Name: "server", ImageID: "sha256:0", VolumeMounts: []corev1.VolumeMountStatus{{Name: "tmp"}},
				State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
				LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}},
			}},
		}}
		slim(pod)
		Expect(podTrouble(pod)).To(ContainSubstring("runs out of memory"))
		Expect(pod.Status.Conditions).To(HaveExactElements(HaveField("Type", corev1.PodReady)))
		Expect(pod.Status.ContainerStatuses[0]).To(And(HaveField("ImageID", ""), HaveField("VolumeMounts", BeEmpty())))
	})

	It("keeps why one of our servers cannot serve, which status quotes unlike any other message", func() {
		trouble := func(message string) string {
			pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
				Name:                 "server",
				State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
				LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: message}},
			}}}}
			slim(pod)
			return podTrouble(pod)
		}
		Expect(trouble("cannot serve: bash is not installed")).To(HaveSuffix("cannot serve: bash is not installed"))
		Expect(trouble("the last lines of a log")).NotTo(ContainSubstring("last lines"))
	})

	It("keeps when others wrote a Secret, and which fields are the operator's", func() {
		later := metav1.Unix(100, 0)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
			{Manager: fieldManager, FieldsV1: &metav1.FieldsV1{}},
			{Manager: "kubectl", FieldsV1: &metav1.FieldsV1{}, Time: &later},
		}}}
		slim(secret)
		Expect(unpack(secret)).To(Succeed())
		Expect(lastWritten(secret)).To(Equal(later.Time))
		Expect(secret.ManagedFields).To(HaveExactElements(HaveField("FieldsV1", Not(BeNil())), HaveField("FieldsV1", BeNil())))
	})

	It("holds a Deployment as a stub with its controller, and gives all of it back", func() {
		applyServer("one", "linux: {}, env: [{name: TZ, value: UTC}]")
		whole := await[appsv1.Deployment]("one-mcp")
		stub := whole.DeepCopy()
		slim(stub)
		slim(stub)
		Expect(stub.Spec).To(BeZero())
		Expect(stub.OwnerReferences).To(Equal(whole.OwnerReferences))
		Expect(stub.Size()).To(BeNumerically("<", whole.Size()/2))

		cached, read := stub.DeepCopy(), *stub
		Expect(unpack(&read)).To(Succeed())
		Expect(&read).To(BeComparableTo(whole))
		Expect(stub).To(Equal(cached))
	})

	It("indexes an object under its namespace alone", func() {
		applyServer("one", "linux: {}")
		await[corev1.Service]("one-mcp")
		services, err := cache.New(operatorConfig, CacheOptions(namespace))
		Expect(err).NotTo(HaveOccurred())
		byName := func(o client.Object) []string { return []string{o.GetName()} }
		Expect(services.IndexField(ctx, &corev1.Service{}, "name", byName)).To(Succeed())
		running, stop := context.WithCancel(ctx)
		DeferCleanup(stop)
		go func() { _ = services.Start(running) }() // The lists below fail if this does.

		found := func(in string) ([]corev1.Service, error) {
			var list corev1.ServiceList
			err := services.List(ctx, &list, client.InNamespace(in), client.MatchingFields{"name": "one-mcp"})
			return list.Items, err
		}
		Eventually(found).WithArguments(namespace).Should(HaveLen(1))
		Expect(found(metav1.NamespaceAll)).To(BeEmpty())
	})

	It("slims each page of a long list before it asks for the next", func() {
		for i := range pageSize + 1 {
			Expect(admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: fmt.Sprint("settings-", i), Labels: map[string]string{"app": "other"},
			}})).To(Succeed())
		}
		var pages []*metav1.PartialObjectMetadataList
		source := inPages(&toolscache.ListWatch{ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			for _, earlier := range pages {
				Expect(earlier.Items).To(HaveEach(HaveField("Labels", BeEmpty())))
			}
			page := &metav1.PartialObjectMetadataList{TypeMeta: metadataOf("ConfigMapList").TypeMeta}
			pages = append(pages, page)
			return page, admin.List(ctx, page, &client.ListOptions{Namespace: namespace, Limit: opts.Limit, Continue: opts.Continue, Raw: &opts})
		}})
		list, err := source.ListWithContext(ctx, metav1.ListOptions{ResourceVersion: "0"})
		Expect(err).NotTo(HaveOccurred())
		Expect(meta.LenList(list)).To(Equal(pageSize + 1))
		Expect(pages).To(HaveLen(2))
	})
})
