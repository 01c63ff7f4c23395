package ir

// Block is a sequence of instructions and the scope of what they define.
type Block struct{ Instrs []*Instr }

// Value is the result of one instruction, or a scalar parameter.
type Value struct {
	Type Type
	Def  *Instr // nil for a parameter
}

// Instr is one operation.
type Instr struct{}
