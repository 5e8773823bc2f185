#include "frontends/exported/cpu_code.h"

#include <algorithm>
#include <array>

// From 2.33 on, glibc knows which features the user has masked.
#if __has_include(<sys/platform/x86.h>)
// The header is written for C, and strict C++ has no such word.
#define _Bool bool
#include <sys/platform/x86.h>
#undef _Bool
#define WHOLESTEP_HAS(glibc_name, gcc_name) x86_cpu_active(x86_cpu_##glibc_name)
#else
#define WHOLESTEP_HAS(glibc_name, gcc_name) (__builtin_cpu_supports(gcc_name) != 0)
#endif

namespace wholestep::exported {

bool processor_has(std::string_view feature) {
  // Those of the levels x86-64 to x86-64-v4.
  const auto features = std::to_array<std::pair<std::string_view, bool>>({
      {"sse", WHOLESTEP_HAS(SSE, "sse")},
      {"sse2", WHOLESTEP_HAS(SSE2, "sse2")},
      {"sse3", WHOLESTEP_HAS(SSE3, "sse3")},
      {"ssse3", WHOLESTEP_HAS(SSSE3, "ssse3")},
      {"sse4.1", WHOLESTEP_HAS(SSE4_1, "sse4.1")},
      {"sse4.2", WHOLESTEP_HAS(SSE4_2, "sse4.2")},
      {"cx16", WHOLESTEP_HAS(CMPXCHG16B, "cmpxchg16b")},
      {"popcnt", WHOLESTEP_HAS(POPCNT, "popcnt")},
      {"sahf", WHOLESTEP_HAS(LAHF64_SAHF64, "lahf_lm")},
      {"avx", WHOLESTEP_HAS(AVX, "avx")},
      {"avx2", WHOLESTEP_HAS(AVX2, "avx2")},
      {"bmi", WHOLESTEP_HAS(BMI1, "bmi")},
      {"bmi2", WHOLESTEP_HAS(BMI2, "bmi2")},
      {"f16c", WHOLESTEP_HAS(F16C, "f16c")},
      {"fma", WHOLESTEP_HAS(FMA, "fma")},
      {"lzcnt", WHOLESTEP_HAS(LZCNT, "lzcnt")},
      {"movbe", WHOLESTEP_HAS(MOVBE, "movbe")},
      {"avx512f", WHOLESTEP_HAS(AVX512F, "avx512f")},
      {"avx512bw", WHOLESTEP_HAS(AVX512BW, "avx512bw")},
      {"avx512cd", WHOLESTEP_HAS(AVX512CD, "avx512cd")},
      {"avx512dq", WHOLESTEP_HAS(AVX512DQ, "avx512dq")},
      {"avx512vl", WHOLESTEP_HAS(AVX512VL, "avx512vl")},
  });
  return std::ranges::count(features, std::pair(feature, true)) > 0;
}

}  // namespace wholestep::exported
