// Package spv encodes SPIR-V modules. It hands out ids, keeps the sections in
// order and declares each type and constant once. It knows nothing of kernels,
// and serves the Shader and the Kernel flavour alike.
package spv

import (
	"encoding/binary"
	"slices"
	"strings"
)

// ID names a result. Operands mix ids and literals, so it is a plain word.
// No result has the id zero.
type ID = uint32

// Op is an opcode.
type Op uint16

// section is a run of encoded instructions.
type section []uint32

func (s *section) add(op Op, head []uint32, tail ...uint32) {
	*s = append(*s, uint32(1+len(head)+len(tail))<<16|uint32(op))
	*s = append(append(*s, head...), tail...)
}

// Module is a module that defines one function, its entry point. The zero value is empty.
type Module struct {
	last ID

	capabilities, extensions, imports   section
	modes, names, decorations, declared section
	foreign, parameters, locals, body   section

	known           map[string]ID // what is written only once, by its encoding
	globals, inputs []ID
	signature       []ID // the types of the parameters
	entry           ID
}

// NewID returns an id that nothing has yet.
func (m *Module) NewID() ID {
	m.last++
	return m.last
}

// once calls write the first time that it meets an instruction, and returns what write did then.
func (m *Module) once(op Op, operands []uint32, write func() ID) ID {
	key := binary.LittleEndian.AppendUint16(make([]byte, 0, 64), uint16(op))
	for _, word := range operands {
		key = binary.LittleEndian.AppendUint32(key, word)
	}
	id, ok := m.known[string(key)]
	if !ok {
		if m.known == nil {
			m.known = map[string]ID{}
		}
		id = write()
		m.known[string(key)] = id
	}
	return id
}

func (m *Module) state(s *section, op Op, operands ...uint32) {
	m.once(op, operands, func() ID {
		s.add(op, operands)
		return 0
	})
}

// define adds an instruction with a result. Its type is zero if it has none.
func (m *Module) define(s *section, op Op, typ ID, operands ...uint32) ID {
	id := m.NewID()
	if typ == 0 {
		s.add(op, []uint32{id}, operands...)
	} else {
		s.add(op, []uint32{typ, id}, operands...)
	}
	return id
}

// Require declares a capability, and the extensions that it comes from.
func (m *Module) Require(capability uint32, extensions ...string) {
	m.state(&m.capabilities, OpCapability, capability)
	for _, name := range extensions {
		m.state(&m.extensions, OpExtension, text(name)...)
	}
}

// Import returns the id of a set of extended instructions.
func (m *Module) Import(name string) ID {
	words := text(name)
	return m.once(OpExtInstImport, words, func() ID { return m.define(&m.imports, OpExtInstImport, 0, words...) })
}

// Entry returns the id of the function.
func (m *Module) Entry() ID {
	if m.entry == 0 {
		m.entry = m.NewID()
	}
	return m.entry
}

// Mode gives the entry point an execution mode.
func (m *Module) Mode(mode uint32, operands ...uint32) {
	m.modes.add(OpExecutionMode, []uint32{m.Entry(), mode}, operands...)
}

// Name labels an id for debuggers. Any text will do.
func (m *Module) Name(id ID, name string) { m.names.add(OpName, []uint32{id}, text(name)...) }

// Decorate decorates an id.
func (m *Module) Decorate(id ID, decoration uint32, operands ...uint32) {
	m.decorations.add(OpDecorate, []uint32{id, decoration}, operands...)
}

// DecorateMember decorates a member of a struct type.
func (m *Module) DecorateMember(id ID, member, decoration uint32, operands ...uint32) {
	m.decorations.add(OpMemberDecorate, []uint32{id, member, decoration}, operands...)
}

// Type returns the one type with these operands, which must not be decorated.
func (m *Module) Type(op Op, operands ...uint32) ID { return m.Constant(op, 0, operands...) }

// Constant returns the one constant with this type and these operands.
func (m *Module) Constant(op Op, typ ID, operands ...uint32) ID {
	return m.once(op, append([]uint32{typ}, operands...), func() ID { return m.Distinct(op, typ, operands...) })
}

// Distinct declares a type, if typ is zero, or a constant, that equals no other
// and so may be decorated.
func (m *Module) Distinct(op Op, typ ID, operands ...uint32) ID {
	return m.define(&m.declared, op, typ, operands...)
}

// Variable declares a variable, with at most one initial value, and returns the pointer to it.
func (m *Module) Variable(class uint32, typ ID, initial ...ID) ID {
	pointer, operands := m.Type(OpTypePointer, class, typ), append([]uint32{class}, initial...)
	if class == StorageClassFunction {
		return m.define(&m.locals, OpVariable, pointer, operands...)
	}
	id := m.Distinct(OpVariable, pointer, operands...)
	m.globals = append(m.globals, id)
	if class == StorageClassInput {
		m.inputs = append(m.inputs, id)
	}
	return id
}

// Parameter gives the function one more parameter.
func (m *Module) Parameter(typ ID) ID {
	m.signature = append(m.signature, typ)
	return m.define(&m.parameters, OpFunctionParameter, typ)
}

// Foreign declares a function that the driver supplies under the given name.
func (m *Module) Foreign(name string, result ID, parameters ...ID) ID {
	return m.once(OpFunction, text(name), func() ID {
		m.Require(CapabilityLinkage)
		typ := m.Type(OpTypeFunction, append([]ID{result}, parameters...)...)
		function := m.define(&m.foreign, OpFunction, result, FunctionControlMaskNone, typ)
		for _, p := range parameters {
			m.define(&m.foreign, OpFunctionParameter, p)
		}
		m.foreign.add(OpFunctionEnd, nil)
		m.Name(function, name)
		m.Decorate(function, DecorationLinkageAttributes, append(text(name), LinkageTypeImport)...)
		return function
	})
}

// Op appends an instruction with a result to the function.
func (m *Module) Op(op Op, typ ID, operands ...uint32) ID {
	return m.define(&m.body, op, typ, operands...)
}

// Do appends an instruction without a result, or a label, to the function.
func (m *Module) Do(op Op, operands ...uint32) { m.body.add(op, operands) }

// Header is what sets a flavour's modules apart.
type Header struct {
	Minor                         uint32 // of the version
	Addressing, Memory, Execution uint32 // the models
	Entry                         string
}

// Encode returns the module, whose function has ended its last block.
func (m *Module) Encode(h Header) []uint32 {
	void := m.Type(OpTypeVoid)
	listed := m.globals
	if h.Minor < 4 {
		listed = m.inputs
	}
	var models, start, end section
	models.add(OpMemoryModel, nil, h.Addressing, h.Memory)
	models.add(OpEntryPoint, append([]uint32{h.Execution, m.Entry()}, text(h.Entry)...), listed...)
	start.add(OpFunction, nil, void, m.Entry(), FunctionControlMaskNone, m.Type(OpTypeFunction, append([]ID{void}, m.signature...)...))
	start = append(start, m.parameters...)
	start.add(OpLabel, nil, m.NewID())
	end.add(OpFunctionEnd, nil)
	const generator, schema = 0, 0
	return slices.Concat(section{MagicNumber, 1<<16 | h.Minor<<8, generator, m.last + 1, schema},
		m.capabilities, m.extensions, m.imports, models, m.modes, m.names, m.decorations, m.declared,
		m.foreign, start, m.locals, m.body, end)
}

// maxText keeps a string far below the limit on an instruction's length.
const maxText = 1024

// text encodes a literal string. It leaves out what one cannot hold: zero bytes and invalid UTF-8.
func text(s string) []uint32 {
	s = strings.ToValidUTF8(strings.ReplaceAll(s[:min(len(s), maxText)], "\x00", ""), "")
	words := make([]uint32, len(s)/4+1)
	for i := range len(s) {
		words[i/4] |= uint32(s[i]) << (i % 4 * 8)
	}
	return words
}
