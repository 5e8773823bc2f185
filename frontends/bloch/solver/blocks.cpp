#include "frontends/bloch/solver/blocks.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <numbers>
#include <numeric>
#include <ranges>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/arrays.h"

namespace wholestep::bloch {
namespace {

/// Enough to use each element of the coupling matrix many times, and few enough that their beams are much the same.
constexpr int max_block_height = 16;

std::vector<Miller> beams_of_tilts(const Rocking& rocking, int first, int end) {
  std::vector<Miller> beams;
  for (const Segment& segment : rocking.segments) {
    if (segment.last_tilt < first || segment.first_tilt >= end) continue;
    std::vector<Miller> both;
    both.reserve(beams.size() + segment.beams.size());
    std::ranges::set_union(beams, segment.beams, std::back_inserter(both));
    beams = std::move(both);
  }
  return beams;
}

void halve(int first, int tilts, int height, std::vector<Block>& blocks) {
  if (tilts <= height) return blocks.push_back({first, tilts});
  halve(first, (tilts + 1) / 2, height, blocks);
  halve(first + (tilts + 1) / 2, tilts / 2, height, blocks);
}

using TableValue = std::complex<double>;

DType coupling_type(DType precision, bool real) {
  return real ? precision : precision == DType::float32 ? DType::complex64 : DType::complex128;
}

/// Calls `body` with the elements of an array of couplings.
void with_couplings(auto& array, const auto& body) {
  switch (array.dtype()) {
    case DType::float32: return body(array.template values<float>());
    case DType::float64: return body(array.template values<double>());
    case DType::complex64: return body(array.template values<std::complex<float>>());
    default: return body(array.template values<std::complex<double>>());
  }
}

/// Calls `visit` with each tilt of a block and each beam that it has, both counted within the block.
void for_each_present(const Rocking& rocking, const Block& block, const auto& visit) {
  for (const Segment& segment : rocking.segments) {
    const int first = std::max(segment.first_tilt - block.first_tilt, 0);
    const int end = std::min(segment.last_tilt + 1 - block.first_tilt, block.tilts);
    auto listed = segment.beams.begin();
    for (std::size_t beam = 0; first < end && beam < block.beams.size(); ++beam) {
      listed = std::find_if(listed, segment.beams.end(), [&](const Miller& h) { return h >= block.beams[beam]; });
      if (listed == segment.beams.end() || *listed != block.beams[beam]) continue;
      for (int tilt = first; tilt < end; ++tilt) visit(tilt, beam);
    }
  }
}

}  // namespace

std::int64_t padded_width(std::size_t beams) {
  const std::size_t step = beams <= 48 ? 8 : std::max<std::size_t>(beams <= 96 ? 16 : 32, std::bit_floor(beams) / 8);
  return static_cast<std::int64_t>((beams + step - 1) / step * step);
}

int block_height(int tilts) { return tilts <= max_block_height ? tilts : block_height((tilts + 1) / 2); }

std::vector<Block> cut_into_blocks(const Rocking& rocking, const ReflectionTable& table, int height) {
  std::vector<Block> ranges;
  halve(0, static_cast<int>(rocking.tilts.size()), height, ranges);
  std::vector<Block> blocks;
  for (int domain = 0; domain <= rocking.twin_laws.size(); ++domain) {
    for (const Block& range : ranges) {
      Block& block = blocks.emplace_back(range);
      block.domain = domain;
      for (const Miller& h : beams_of_tilts(rocking, block.first_tilt, block.first_tilt + block.tilts)) {
        Miller own = h;
        if (domain > 0) std::ranges::copy(times(rocking.twin_laws[domain - 1], h), own.begin());
        if (!table.allows(own)) continue;
        block.beams.push_back(h);
        block.own_indices.push_back(own);
      }
    }
  }
  return blocks;
}

double greatest_excitation(const Exposure& exposure, const Block& block) {
  const Rocking& rocking = *exposure.rocking;
  const Matrix3 orientation = turned(rocking.orientation, exposure.mounting.turn);
  double greatest = 0;
  for_each_present(rocking, block, [&](int tilt, std::size_t beam) {
    const Vector3 g = times(orientation, block.beams[beam]);
    const double g_z = dot(rocking.tilts[block.first_tilt + tilt][2], g);
    greatest = std::max(greatest, std::abs(2 * rocking.wavenumber * g_z - dot(g, g)));
  });
  return greatest;
}

BlockProblem::BlockProblem(const Block& block, int height, const Exposure& exposure, const Potential& potential,
                           DType precision)
    : block_(block),
      exposure_(exposure),
      potential_(potential),
      height_(height),
      width_(padded_width(block.beams.size())),
      dtype_(coupling_type(precision, potential.real)) {
  if (!potential.table->spans(block.own_indices))
    throw Error("the table of structure factors is too small for the beams");
  for (const Miller& h : block.own_indices) keys_.push_back(potential.table->key(h));
  const std::vector<Miller>& wanted = exposure.rocking->wanted;
  for (std::int64_t i = 0; i < wanted.size(); ++i) {
    const auto beam = std::ranges::lower_bound(block.beams, wanted[i]);
    if (beam != block.beams.end() && *beam == wanted[i]) wanted_.emplace_back(i, beam - block.beams.begin());
  }
  if (matters()) coupling_ = couplings();
}

void BlockProblem::for_each_pair(const auto& visit) const {
  const ReflectionTable& table = *potential_.table;
  for (std::size_t q = 0; q < keys_.size(); ++q) {
    for (std::size_t p = 0; p < keys_.size(); ++p) {
      const std::int32_t entry = table.entry(keys_[q] - keys_[p]);
      if (entry < 0) throw Error("the table of structure factors lacks the difference of two beams");
      visit(q, p, entry);
    }
  }
}

BeamSet BlockProblem::beam_set() const {
  const Rocking& rocking = *exposure_.rocking;
  Array indices(DType::float64, {3, width_});
  Array axes(DType::float64, {height_, 3});
  Array present(DType::boolean, {height_, width_});
  Array weights(DType::float64, {height_});
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(block_.beams, &indices.values<double>()[axis * width_],
                           [&](const Miller& h) { return h[axis]; });
  }
  for (std::int64_t tilt = 0; tilt < block_.tilts; ++tilt) {
    std::ranges::copy(rocking.tilts[block_.first_tilt + tilt][2], &axes.values<double>()[3 * tilt]);
    weights.values<double>()[tilt] = rocking.weights[block_.first_tilt + tilt];
  }
  const std::span flags = present.values<bool>();
  for_each_present(rocking, block_, [&](int tilt, std::size_t beam) { flags[tilt * width_ + beam] = true; });
  return {std::move(indices), std::move(axes), std::move(present), std::move(weights), as_array(rocking.orientation),
          rocking.wavenumber};
}

Specimen BlockProblem::specimen() const {
  const std::vector<double>& thicknesses = exposure_.mounting.thicknesses;
  const std::vector<double>& fractions = exposure_.mounting.twin_fractions;
  return {coupling_, Array(thicknesses.size() == 1 ? Shape() : Shape{std::ssize(thicknesses)}, thicknesses),
          as_array(std::vector{exposure_.mounting.turn[0], exposure_.mounting.turn[1]}),
          block_.domain > 0 ? fractions.at(block_.domain - 1) : 1 - std::reduce(fractions.begin(), fractions.end())};
}

double BlockProblem::greatest_phase() const {
  std::vector<double> radii(width_);
  with_couplings(coupling_.array(), [&](auto u) {
    for (std::int64_t q = 0; q < width_; ++q) {
      for (std::int64_t p = 0; p < width_; ++p)
        radii[p] += std::abs(std::real(u[q * width_ + p])) + std::abs(std::imag(u[q * width_ + p]));
    }
  });
  const double thickness =
      std::abs(std::ranges::max(exposure_.mounting.thicknesses, {}, [](double t) { return std::abs(t); }));
  return std::numbers::pi * thickness / exposure_.rocking->wavenumber *
         (greatest_excitation(exposure_, block_) + std::ranges::max(radii));
}

Array BlockProblem::couplings() const {
  const std::span from = potential_.values.array().values<TableValue>();
  Array result(dtype_, {width_, width_});
  with_couplings(result, [&]<class T>(std::span<T> to) {
    for_each_pair([&](std::size_t q, std::size_t p, std::int32_t entry) {
      if constexpr (std::is_floating_point_v<T>) {
        to[q * width_ + p] = static_cast<T>(from[entry].real());
      } else {
        to[q * width_ + p] = static_cast<T>(from[entry]);
      }
    });
  });
  return result;
}

void BlockProblem::add_couplings(const Array& couplings, Array& values) const {
  const std::span to = values.values<TableValue>();
  with_couplings(couplings, [&](auto from) {
    for_each_pair(
        [&](std::size_t q, std::size_t p, std::int32_t entry) { to[entry] += TableValue(from[q * width_ + p]); });
  });
}

Array BlockProblem::by_beam(const Array& by_reflection, const Shape& shape) const {
  Array result(DType::float64, shape);
  const std::span from = by_reflection.values<double>();
  const std::span to = result.values<double>();
  for (std::int64_t row = 0; row < result.size() / width_; ++row) {
    for (const auto& [i, beam] : wanted_) to[row * width_ + beam] += from[row * by_reflection.shape().back() + i];
  }
  return result;
}

void BlockProblem::add_by_reflection(const Array& by_beam, Array& by_reflection) const {
  const std::span from = by_beam.values<double>();
  const std::span to = by_reflection.values<double>();
  const Shape& shape = by_reflection.shape();
  for (std::int64_t t = 0; t < shape.front(); ++t) {
    for (std::int64_t tilt = 0; tilt < block_.tilts; ++tilt) {
      const std::int64_t row = shape.size() == 2 ? t : t * shape[1] + block_.first_tilt + tilt;
      for (const auto& [i, beam] : wanted_) to[row * shape.back() + i] += from[(t * height_ + tilt) * width_ + beam];
    }
  }
}

Array BlockProblem::keys() const {
  Array result(DType::int64, {width_});
  std::ranges::copy(keys_, result.values<std::int64_t>().begin());
  return result;
}

Array BlockProblem::chosen() const {
  const std::int64_t half = width_ / 2;
  Array result(DType::int64, {(std::ssize(wanted_) + half - 1) / half * half});
  std::ranges::copy(wanted_ | std::views::values, result.values<std::int64_t>().begin());
  return result;
}

void BlockProblem::add_derivatives(const TiltDerivatives& tilt, Linearisation& whole) const {
  const std::int64_t rows = tilt.by_mounting.shape()[1];
  const auto coupling = [&](std::int64_t q, std::int64_t p) {
    return whole.by_entry(potential_.table->entry(keys_[q] - keys_[p]));
  };
  with_couplings(tilt.from_strong.array(), [&](auto from) {
    for (const std::int64_t q : tilt.strong.array().values<std::int64_t>()) {
      for (std::int64_t p = 0; q < keys_.size() && p < keys_.size(); ++p) {
        const std::span to = coupling(q, p);
        for (std::size_t k = 0; p != q && k < wanted_.size(); ++k) to[wanted_[k].first] += from[p * rows + k];
      }
      from = from.subspan(width_ * rows);
    }
  });
  with_couplings(tilt.into_own.array(), [&](auto from) {
    for (std::int64_t q = 0; q < keys_.size(); ++q) {
      for (std::size_t k = 0; k < wanted_.size(); ++k) {
        if (const auto [i, p] = wanted_[k]; p != q) coupling(q, p)[i] += from[q * rows + k];
      }
    }
  });
  const std::span from = tilt.by_mounting.array().values<double>();
  for (std::size_t k = 0; k < wanted_.size(); ++k) {
    whole.mountings[wanted_[k].first].add({&from[k], 1}, {from[rows + k], from[2 * rows + k]}, block_.domain,
                                          from[3 * rows + k]);
  }
}

}  // namespace wholestep::bloch
