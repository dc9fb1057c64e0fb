// Functions for OpenCL kernels. An emitted file gets the paragraphs of those that it calls.

// Rounds down. The divisor is positive.
static int floor_div(int value, int divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Rounds down. The divisor is positive.
static long floor_div_long(long value, long divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

static float gelu(float x) {
  return 0.5f * x * (1.0f + erf(x * 0.70710678f));
}

static float unpack_integer(uint word, int bits, long place) {
  return (float)(as_int(word << (32 - bits * ((int)place + 1))) >> (32 - bits));
}

static int wrapping_add(int a, int b) {
  return as_int(as_uint(a) + as_uint(b));
}

static int wrapping_sub(int a, int b) {
  return as_int(as_uint(a) - as_uint(b));
}

static int wrapping_mul(int a, int b) {
  return as_int(as_uint(a) * as_uint(b));
}

static float f16_to_float(ushort bits) {
  return vload_half(0, (const __private half*)&bits);
}

static ushort f16_from_float(float value) {
  ushort bits = 0;
  vstore_half_rte(value, 0, (__private half*)&bits);
  return bits;
}

static float bf16_to_float(ushort bits) {
  return as_float((uint)bits << 16);
}

// Rounds to nearest, and a tie to even.
static ushort bf16_from_float(float value) {
  const uint bits = as_uint(value);
  if ((bits & 0x7fffffffu) > 0x7f800000u) return 0x7fff;  // Not a number.
  return (ushort)((bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16);
}
