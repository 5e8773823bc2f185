#pragma once

#include <wholestep/staged.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "frontends/bloch/crystal/crystal.h"
#include "frontends/bloch/electron.h"
#include "frontends/bloch/potential/absorption.h"

namespace wholestep::bloch {

/// The potential of a crystal, for a fixed number of reflections at a time:
///
///   U(h) = (gamma / pi V) * sum over the cell of occupancy (f + i f') exp(-2 pi² h' U* h) exp(2 pi i h.x)
///
/// If the crystal has an inversion centre, x is measured from it. No intensity depends on the origin.
class Scattering {
 public:
  static constexpr int chunk_size = 512;

  /// What does not change with the atoms or the electrons.
  struct Chunk {
    /// [3, chunk_size].
    Tensor indices;
    /// [chunk_size].
    Tensor g_squared;
    /// [elements, chunk_size]: f.
    Tensor elastic;
    AbsorptionTable absorption;
  };

  /// A chunk, as it is for electrons of this gamma and beta.
  struct Item {
    Tensor gamma;
    Tensor beta;
    Chunk chunk;
  };

  Scattering(const Crystal& crystal, const BlochwaveSettings& settings, const CompileOptions& options);

  [[nodiscard]] bool real() const { return centric_ && !absorbing_; }
  [[nodiscard]] bool absorbing() const { return absorbing_; }

  /// The last is filled up with 000.
  [[nodiscard]] std::vector<Chunk> chunks(std::span<const Miller> reflections) const;
  [[nodiscard]] Chunk chunk(std::span<const Miller> reflections, const AbsorptionTable& absorption) const;

  /// From the atoms, which are shared as [sites, slots], to complex128 [chunk_size, 2]: U(h) and U(-h).
  [[nodiscard]] const staged::Piece<Item>& potential() const { return potential_; }
  /// [sites, slots, batch], from so many cotangents as complex64 [chunk_size, 2, batch], and in their precision.
  [[nodiscard]] Tensor pull_back_each(const Tensor& atoms, const Item& at, const Tensor& cotangents) const {
    return pull_back_each_(atoms, at, cotangents);
  }

  [[nodiscard]] std::vector<Report> reports() const;

 private:
  struct Equations;

  Scattering(const Crystal& crystal, const Equations& equations, const CompileOptions& options);

  Matrix3 reciprocal_basis_;
  /// Of each site, and the distinct ones.
  std::vector<int> atomic_numbers_;
  std::vector<int> elements_;
  bool centric_;
  bool absorbing_;
  staged::Piece<Item> potential_;
  Program<std::function<Tensor(const Tensor&, const Item&, const Tensor&)>> pull_back_each_;
};

/// |U(000)| of the starting model, without compiling anything.
[[nodiscard]] double mean_potential(const Crystal& crystal, const BlochwaveSettings& settings,
                                    const Electron& electron);

}  // namespace wholestep::bloch
