
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;

// Memory holds bits, which may be reached in pieces of any size.
typedef u8 mem8;
typedef u16 __attribute__((may_alias)) mem16;
typedef u32 __attribute__((may_alias)) mem32;
typedef u64 __attribute__((may_alias)) mem64;

INLINE u32 low_word(u64 x) { return u32(x); }
INLINE u32 high_word(u64 x) { return u32(x >> 32); }
INLINE u64 join_words(u32 low, u32 high) { return u64(high) << 32 | low; }

INLINE u32 ones_count(u64 x) { return ones_count(low_word(x)) + ones_count(high_word(x)); }
INLINE u32 leading_zeros(u64 x) { return high_word(x) ? leading_zeros(high_word(x)) : 32 + leading_zeros(low_word(x)); }
INLINE u64 reversed(u64 x) { return join_words(reversed(high_word(x)), reversed(low_word(x))); }
INLINE u64 from_lane(u64 x, u32 lane) {
  const u32 low = from_lane(low_word(x), lane);
  return join_words(low, from_lane(high_word(x), lane));
}
INLINE u64 mul_high(u64 x, u64 y) {
  const u64 first = u64(high_word(x)) * low_word(y) + mul_high(low_word(x), low_word(y));
  const u64 second = u64(low_word(x)) * high_word(y) + low_word(first);
  return u64(high_word(x)) * high_word(y) + high_word(first) + high_word(second);
}
