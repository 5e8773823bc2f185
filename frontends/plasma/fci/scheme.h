#pragma once

#include <cstdint>

namespace wholestep::plasma::fci {

/// docs/internals/fci-methods.md lists every difference between the two.
enum class Scheme : std::uint8_t {
  corrected,
  /// Reproduces the numbers of DRBX, defects included. Its Laplacian does not converge.
  drbx,
};

}  // namespace wholestep::plasma::fci
