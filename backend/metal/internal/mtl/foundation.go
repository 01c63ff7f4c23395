package mtl

import "github.com/oxicuda-go/oxicuda/internal/dynlib"

var (
	objectAlloc       = declare("NS::Object", "alloc")
	objectInit        = declare("NS::Object", "init")
	objectRetain      = declare("NS::Referencing", "retain")
	objectRelease     = declare("NS::Referencing", "release")
	stringFromC       = declare("NS::String", "stringWithCString:encoding:")
	stringToC         = declare("NS::String", "UTF8String")
	arrayCount        = declare("NS::Array", "count")
	arrayAt           = declare("NS::Array", "objectAtIndex:")
	errorCode         = declare("NS::Error", "code")
	errorDescription  = declare("NS::Error", "localizedDescription")
	processInfo       = declare("NS::ProcessInfo", "processInfo")
	processSystem     = declare("NS::ProcessInfo", "operatingSystemVersionString")
	processHasVersion = declare("NS::ProcessInfo", "isOperatingSystemAtLeastVersion:")
)

// Release gives up a reference.
func (o Object) Release() { o.send(objectRelease) }

func class(name string) Object { return Object{lib.class(name)} }

func newInstance(name string) Object { return class(name).get(objectAlloc).get(objectInit) }

func toString(s string) Object {
	return class("NSString").get(stringFromC, dynlib.String(s), dynlib.Int(utf8StringEncoding))
}

// text returns the contents of an NSString.
func (o Object) text() string {
	start := o.send(stringToC)
	if start == 0 {
		return ""
	}
	n := 0
	for *dynlib.At[byte](start + uintptr(n)) != 0 {
		n++
	}
	return string(bytesAt(start, n))
}

// Failure is what an NSError says.
type Failure struct {
	Code int
	Text string
}

func failure(nsError Object) *Failure {
	if nsError.IsNil() {
		return &Failure{Text: "Metal gave no reason"}
	}
	return &Failure{int(nsError.send(errorCode)), nsError.get(errorDescription).text()}
}

// try sends a message whose last argument receives an NSError. Only a nil result
// means failure: there may be an error beside an object, to carry warnings.
func (o Object) try(m *method, args ...dynlib.Arg) (Object, *Failure) {
	var nsError Object
	result := o.get(m, append(args, dynlib.Ptr(&nsError))...)
	if result.IsNil() {
		return result, failure(nsError)
	}
	return result, nil
}

// System describes the version of macOS.
func System() string { return class("NSProcessInfo").get(processInfo).get(processSystem).text() }

// SystemIsAtLeast reports whether macOS has that major version or a later one.
func SystemIsAtLeast(major int) bool {
	return uint8(class("NSProcessInfo").get(processInfo).sendTriples(processHasVersion, []Triple{{major}})) != 0
}
