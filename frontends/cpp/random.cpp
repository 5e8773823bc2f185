#include <wholestep/random.h>

#include <cmath>
#include <numbers>
#include <vector>

namespace wholestep {

RandomStream::RandomStream(std::int64_t seed, std::string_view name) {
  std::vector<std::int64_t> words{seed, seed >> 32};
  words.insert(words.end(), name.begin(), name.end());
  std::seed_seq sequence(words.begin(), words.end());
  engine_.seed(sequence);
}

RandomStream::RandomStream(std::int64_t seed, std::int64_t stream) {
  std::seed_seq sequence{seed, seed >> 32, stream};
  engine_.seed(sequence);
}

double RandomStream::uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

// The ratio of uniforms, by Kinderman and Monahan. The logarithm, whose last bit differs between libraries, only
// decides whether a value is kept; in the Box-Muller method it would be part of that value.
double RandomStream::normal() {
  const double half_width = std::sqrt(2 / std::numbers::e);
  while (true) {
    const double denominator = 1 - uniform();
    const double ratio = half_width * (2 * uniform() - 1) / denominator;
    if (ratio * ratio <= -4 * std::log(denominator)) return ratio;
  }
}

}  // namespace wholestep
