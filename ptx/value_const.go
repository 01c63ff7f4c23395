package ptx

// AddC returns x + c.
func (x Val[T]) AddC(c T) Val[T] { return x.Add(Const(x.k, c)) }

// SubC returns x - c.
func (x Val[T]) SubC(c T) Val[T] { return x.Sub(Const(x.k, c)) }

// MulC returns x * c.
func (x Val[T]) MulC(c T) Val[T] { return x.Mul(Const(x.k, c)) }

// DivC returns x / c.
func (x Val[T]) DivC(c T) Val[T] { return x.Div(Const(x.k, c)) }

// RemC returns x % c.
func (x Val[T]) RemC(c T) Val[T] { return x.Rem(Const(x.k, c)) }

// AndC returns x & c.
func (x Val[T]) AndC(c T) Val[T] { return x.And(Const(x.k, c)) }

// OrC returns x | c.
func (x Val[T]) OrC(c T) Val[T] { return x.Or(Const(x.k, c)) }

// XorC returns x ^ c.
func (x Val[T]) XorC(c T) Val[T] { return x.Xor(Const(x.k, c)) }

// MinC returns the lesser of x and c.
func (x Val[T]) MinC(c T) Val[T] { return x.Min(Const(x.k, c)) }

// MaxC returns the greater of x and c.
func (x Val[T]) MaxC(c T) Val[T] { return x.Max(Const(x.k, c)) }

// ShlC returns x << n.
func (x Val[T]) ShlC(n int) Val[T] { return x.Shl(x.k.Int(n)) }

// ShrC returns x >> n.
func (x Val[T]) ShrC(n int) Val[T] { return x.Shr(x.k.Int(n)) }

// EqC returns x == c.
func (x Val[T]) EqC(c T) Bool { return x.Eq(Const(x.k, c)) }

// NeC returns x != c.
func (x Val[T]) NeC(c T) Bool { return x.Ne(Const(x.k, c)) }

// LtC returns x < c.
func (x Val[T]) LtC(c T) Bool { return x.Lt(Const(x.k, c)) }

// LeC returns x <= c.
func (x Val[T]) LeC(c T) Bool { return x.Le(Const(x.k, c)) }

// GtC returns x > c.
func (x Val[T]) GtC(c T) Bool { return x.Gt(Const(x.k, c)) }

// GeC returns x >= c.
func (x Val[T]) GeC(c T) Bool { return x.Ge(Const(x.k, c)) }
