package native

import (
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// reply is what the library says through a callback.
type reply struct {
	code    uint32 // a status, an error's type, or why a device was lost
	object  handle
	message string
}

// listeners maps the userdata of callbacks to Go functions, because a process
// has few C callbacks and can free none.
var listeners struct {
	sync.Map
	last atomic.Uintptr
}

// listen returns the userdata that leads a callback to f, until [forget].
func listen(f func(reply)) uintptr {
	id := listeners.last.Add(1)
	listeners.Store(id, f)
	return id
}

func forget(id uintptr) { listeners.Delete(id) }

// The C callbacks, by the arguments that come before the message.
var (
	onStatus       = callback(func(p *dynlib.Params, r *reply) { r.code = uint32(p.Word()) })
	onStatusObject = callback(func(p *dynlib.Params, r *reply) { r.code, r.object = uint32(p.Word()), p.Word() })
	onDeviceEvent  = callback(func(p *dynlib.Params, r *reply) { _, r.code = p.Word(), uint32(p.Word()) })
)

func callback(readHead func(*dynlib.Params, *reply)) func() dynlib.Func {
	return sync.OnceValue(func() dynlib.Func {
		return dynlib.NewWideCallback(func(p *dynlib.Params) {
			var r reply
			readHead(p, &r)
			if data, length := p.Pair(); length != 0 { // an empty message has an address that Go must not hold
				r.message = stringView{dynlib.At[byte](data), length}.String()
			}
			if f, ok := listeners.Load(p.Word()); ok {
				f.(func(reply))(r)
			}
		})
	})
}

// request calls an asynchronous function, and returns where its reply will arrive.
func request(f, callback dynlib.Func, args ...dynlib.Arg) <-chan reply {
	replies := make(chan reply, 1)
	var id uintptr
	id = listen(func(r reply) {
		forget(id)
		replies <- r
	})
	dynlib.CallWithStruct(f, callbackInfo{mode: allowSpontaneous, callback: callback, userdata: id}, args...)
	return replies
}
