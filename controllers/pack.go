package controllers

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// packedManager marks the entry of managedFields in which a stub carries its object. The API server gives no
// manager a name with a control character.
const packedManager = "\x00packed"

// packable is an object of one of Kubernetes' own kinds, which have a protobuf encoding.
type packable interface {
	client.Object
	Marshal() ([]byte, error)
	Unmarshal(data []byte) error
	Reset()
}

var (
	compressors = sync.Pool{New: func() any {
		writer, _ := flate.NewWriter(nil, flate.BestSpeed) // Only an unknown level fails.
		return writer
	}}
	decompressors = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}
)

// pack turns an object into a stub, which has its identity and its controller, and all the rest compressed.
// That takes a fraction of the memory of its structs and maps, however much it differs from other objects.
// Event handlers and indexes see stubs. An object that cannot be encoded stays as it is.
func pack(o packable) {
	encoded, err := o.Marshal()
	if err != nil {
		return
	}
	var packed bytes.Buffer
	writer, _ := compressors.Get().(*flate.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)
	if _, err := writer.Write(encoded); err != nil || writer.Close() != nil {
		return
	}

	namespace, name, uid, version := o.GetNamespace(), o.GetName(), o.GetUID(), o.GetResourceVersion()
	deleted, controller := o.GetDeletionTimestamp(), metav1.GetControllerOf(o)
	o.Reset()
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetUID(uid)
	o.SetResourceVersion(version)
	o.SetDeletionTimestamp(deleted)
	if controller != nil {
		o.SetOwnerReferences([]metav1.OwnerReference{*controller})
	}
	o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: packedManager, FieldsV1: metav1.NewFieldsV1(packed.String())}})
}

func isStub(o metav1.Object) bool {
	entries := o.GetManagedFields()
	return len(entries) == 1 && entries[0].Manager == packedManager
}

// unpack turns a stub into its object, and leaves anything else alone. It changes nothing that the stub
// points to, so a shallow copy of a cached one will do.
func unpack(item runtime.Object) error {
	o, ok := item.(packable)
	if !ok || !isStub(o) {
		return nil
	}
	reader, _ := decompressors.Get().(interface {
		io.Reader
		flate.Resetter
	})
	defer decompressors.Put(reader)
	resetErr := reader.Reset(o.GetManagedFields()[0].FieldsV1.GetRawReader(), nil)
	encoded, readErr := io.ReadAll(reader)

	id, kind := idOf(o), o.GetObjectKind().GroupVersionKind()
	o.Reset()
	if err := errors.Join(resetErr, readErr, o.Unmarshal(encoded)); err != nil {
		return fmt.Errorf("unpack the cached %s %s: %w", id.kind, id.name, err)
	}
	o.GetObjectKind().SetGroupVersionKind(kind)
	return nil
}

// unpacking is a client that reads whole objects from a cache of stubs.
type unpacking struct{ client.Client }

// Get reads one object.
func (u unpacking) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	if err := u.Client.Get(ctx, key, into, opts...); err != nil {
		return err
	}
	return unpack(into)
}

// List reads several. Stubs have no labels to select them by.
func (u unpacking) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if err := u.Client.List(ctx, into, opts...); err != nil {
		return err
	}
	return meta.EachListItem(into, unpack)
}
