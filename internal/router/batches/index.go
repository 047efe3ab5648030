package batches

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/saucer-mcp/saucer/internal/router"
)

var (
	// keysBucket has the digest of each key's batch. Its sequence is the sum of their checksums, since bbolt
	// has none for its pages, and a key that went missing would run again.
	keysBucket = []byte("keys")
	// timesBucket has each key behind the time from which it lasts. Its sequence is their number.
	timesBucket = []byte("times")

	// noBatch is the digest for a key that was forgotten before its batch came.
	noBatch digest

	errLocked = errors.New("another router has the index")
)

// index has the keys of a directory.
type index struct {
	dir     string
	file    fs.FileInfo
	maxKeys int
	damage  atomic.Pointer[error]

	// mu admits one transaction at a time, since one that panics may leave bbolt's own locks held.
	mu sync.Mutex
	db *bolt.DB
}

func openBolt(dir string) (*bolt.DB, error) {
	return bolt.Open(filepath.Join(dir, indexFile), 0o600, &bolt.Options{Timeout: time.Nanosecond, NoStatistics: true})
}

func createIndex(dir string) error {
	db, err := openBolt(dir)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		_, keysErr := tx.CreateBucket(keysBucket)
		_, timesErr := tx.CreateBucket(timesBucket)
		return errors.Join(keysErr, timesErr)
	})
	return errors.Join(err, db.Close())
}

// openIndex may return an index that has a fault.
func openIndex(dir string, maxKeys int) (*index, error) {
	info, err := os.Stat(filepath.Join(dir, indexFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, damaged(dir, errors.New("its index is missing or empty"))
	}
	if err != nil {
		return nil, unwritable(dir, err)
	}
	x := &index{dir: dir, file: info, maxKeys: maxKeys}
	err = x.guard(func() (err error) {
		x.db, err = openBolt(dir)
		if err != nil {
			return err
		}
		return x.db.View(verify)
	})
	_, ofSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil || x.fault() != nil:
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errLocked
	case ofSystem:
		return nil, unwritable(dir, err)
	default:
		_ = x.condemn(err)
	}
	return x, nil
}

func verify(tx *bolt.Tx) error {
	// With a damaged number of buckets, each search for one would read beyond their page.
	buckets := tx.Cursor()
	buckets.First()
	buckets.Next()
	if third, _ := buckets.Next(); third != nil {
		return errChecksum
	}
	keys := tx.Bucket(keysBucket)
	if keys == nil || tx.Bucket(timesBucket) == nil {
		return errChecksum
	}
	var sum uint64
	cursor := keys.Cursor()
	for key, batch := cursor.First(); key != nil; key, batch = cursor.Next() {
		// A search takes another way through the pages than this walk, and damage may lead only that one astray.
		if len(key) != len(digest{}) || !bytes.Equal(keys.Get(key), batch) {
			return errChecksum
		}
		sum += checksumOf(key, batch)
	}
	if sum != keys.Sequence() {
		return errChecksum
	}
	return nil
}

func checksumOf(key, batch []byte) uint64 {
	return uint64(crc32.Update(crc32.Checksum(key, checksums), checksums, batch))
}

// guard turns the panics and memory faults with which bbolt meets a damaged file into a lasting fault.
func (x *index) guard(use func() error) (err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.fault(); err != nil {
		return err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			x.db = nil // To close it might block for ever.
			err = x.condemn(fmt.Errorf("%.100v", cause))
		}
	}()
	return use()
}

func (x *index) condemn(cause error) error {
	x.damage.CompareAndSwap(nil, new(damaged(x.dir, fmt.Errorf("its index: %w", cause))))
	return x.fault()
}

// fault says why the index cannot be used.
func (x *index) fault() error {
	err := x.damage.Load()
	if err == nil {
		return nil
	}
	return *err
}

func (x *index) close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.damage.CompareAndSwap(nil, &router.ErrClosed)
	if x.db != nil {
		_ = x.db.Close() // Each transaction has been synced.
	}
}

// lookUp returns the digest of a key's batch, or ErrUnknown.
func (x *index) lookUp(key digest) (batch digest, err error) {
	err = x.guard(func() error {
		return x.db.View(func(tx *bolt.Tx) error {
			value := tx.Bucket(keysBucket).Get(key[:])
			if value == nil {
				return ErrUnknown
			}
			batch = digest(value)
			return nil
		})
	})
	return batch, err
}

func (x *index) update(change func(keys, times *bolt.Bucket) error) error {
	return x.guard(func() error {
		err := x.db.Update(func(tx *bolt.Tx) error { return change(tx.Bucket(keysBucket), tx.Bucket(timesBucket)) })
		if errors.Is(err, ErrStorage) || errors.Is(err, errNoneDue) {
			return err
		}
		return unwritable(x.dir, err)
	})
}

// add returns when a new key would survive a loss of power.
func (x *index) add(key, batch digest, now time.Time) error {
	return x.update(func(keys, times *bolt.Bucket) error {
		if times.Sequence() >= uint64(x.maxKeys) {
			return fmt.Errorf("%w: it has %d from the last 24 hours: wait for some to expire, or send no key", ErrStorage, x.maxKeys)
		}
		times.FillPercent = 1 // Times only grow.
		return errors.Join(
			keys.Put(key[:], batch[:]),
			keys.SetSequence(keys.Sequence()+checksumOf(key[:], batch[:])),
			times.Put(stamped(now, key[:]), nil),
			times.SetSequence(times.Sequence()+1),
		)
	})
}

const stampBytes = 8

func stamped(at time.Time, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(max(at.UnixNano(), 0))), key...)
}

// errNoneDue rolls back a transaction that would only cost a sync.
var errNoneDue = errors.New("no key has expired")

// expire removes the keys that were neither added nor last used after limit, some at a time.
func (x *index) expire(ctx context.Context, limit time.Time, lastUsed func(digest) time.Time) error {
	const step = 256
	var err error
	for err == nil && ctx.Err() == nil {
		err = x.update(func(keys, times *bolt.Bucket) error {
			for i := range step {
				first, _ := times.Cursor().First()
				due := first != nil && int64(binary.BigEndian.Uint64(first)) <= limit.UnixNano()
				switch {
				case !due && i == 0:
					return errNoneDue
				case !due:
					return nil
				}
				if err := expireOne(keys, times, slices.Clone(first), limit, lastUsed); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if errors.Is(err, errNoneDue) {
		return nil
	}
	return err
}

func expireOne(keys, times *bolt.Bucket, entry []byte, limit time.Time, lastUsed func(digest) time.Time) error {
	key := entry[stampBytes:]
	if used := lastUsed(digest(key)); used.After(limit) {
		return errors.Join(times.Delete(entry), times.Put(stamped(used, key), nil))
	}
	return errors.Join(
		keys.SetSequence(keys.Sequence()-checksumOf(key, keys.Get(key))),
		keys.Delete(key),
		times.SetSequence(times.Sequence()-1),
		times.Delete(entry),
	)
}
