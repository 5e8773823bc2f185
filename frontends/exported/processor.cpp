#include "frontends/exported/cpu_code.h"

#include <algorithm>
#include <array>

// The header is written for C, and strict C++ has no such word.
#define _Bool bool
#include <sys/platform/x86.h>
#undef _Bool

namespace wholestep::exported {
namespace {

struct Feature {
  std::string_view name;
  unsigned index;
};

/// Those of the levels x86-64 to x86-64-v4.
constexpr auto features = std::to_array<Feature>(
    {{"sse", x86_cpu_SSE},           {"sse2", x86_cpu_SSE2},         {"sse3", x86_cpu_SSE3},
     {"ssse3", x86_cpu_SSSE3},       {"sse4.1", x86_cpu_SSE4_1},     {"sse4.2", x86_cpu_SSE4_2},
     {"cx16", x86_cpu_CMPXCHG16B},   {"popcnt", x86_cpu_POPCNT},     {"sahf", x86_cpu_LAHF64_SAHF64},
     {"avx", x86_cpu_AVX},           {"avx2", x86_cpu_AVX2},         {"bmi", x86_cpu_BMI1},
     {"bmi2", x86_cpu_BMI2},         {"f16c", x86_cpu_F16C},         {"fma", x86_cpu_FMA},
     {"lzcnt", x86_cpu_LZCNT},       {"movbe", x86_cpu_MOVBE},       {"avx512f", x86_cpu_AVX512F},
     {"avx512bw", x86_cpu_AVX512BW}, {"avx512cd", x86_cpu_AVX512CD}, {"avx512dq", x86_cpu_AVX512DQ},
     {"avx512vl", x86_cpu_AVX512VL}});

}  // namespace

bool processor_has(std::string_view feature) {
  const auto found = std::ranges::find(features, feature, &Feature::name);
  return found != features.end() && x86_cpu_active(found->index);
}

}  // namespace wholestep::exported
