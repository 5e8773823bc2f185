#include "frontends/cpp/solve/block_lu.h"

#include <wholestep/linalg.h>

#include <Eigen/LU>
#include <numeric>

#include "frontends/cpp/solve/implicit.h"

namespace wholestep::detail {
namespace {

using Block = Eigen::MatrixXd;

template <class Index>
std::vector<Index> inverse_permutation(const std::vector<Index>& order) {
  std::vector<Index> inverse(order.size());
  for (Index i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

/// The blocks of one problem that are within the band.
class BlockBand {
 public:
  BlockBand(const GridMatrix& matrix, const Sections& sections, const std::vector<std::int64_t>& cells,
            const std::vector<std::int64_t>& places, std::int64_t problem)
      : reach_(sections.reach),
        blocks_(sections.count * (2 * reach_ + 1), Block::Zero(sections.width, sections.width)) {
    const std::int64_t width = sections.width;
    for (std::int64_t section = 0; section < sections.count; ++section) {
      for (std::int64_t row = 0; row < width; ++row) {
        const std::int64_t cell = cells[(section * sections.problems + problem) * width + row];
        for (const auto& [offset, coefficients] : matrix.terms) {
          if (coefficients[cell] == 0) continue;
          const std::int64_t place = places[matrix.neighbour(cell, offset)];
          at(section, place / width / sections.problems)(row, place % width) += coefficients[cell];
        }
      }
    }
  }

  Block& at(std::int64_t row, std::int64_t column) { return blocks_[row * 2 * reach_ + column + reach_]; }

 private:
  std::int64_t reach_;
  std::vector<Block> blocks_;
};

/// `scale` is the size of the matrix's entries in these rows.
Block invert_pivot(Block pivot, double scale) {
  constexpr double greatest_condition = 1e9;
  const double tie = pivot.trace() < 0 ? -scale : scale;
  for (Eigen::Index tied = 0;; ++tied) {
    Block inverse = pivot.partialPivLu().inverse();
    if (inverse.allFinite() && inverse.lpNorm<Eigen::Infinity>() * scale < greatest_condition) return inverse;
    if (tied == pivot.rows()) reject({}, "multigrid", "the coarsest level cannot be factorised");
    pivot(tied, tied) += tie;
  }
}

/// A = (1 + L) D (1 + U). Each array is [section, problem, width, width], and holds transposes, so that a row vector
/// is multiplied from the left.
///
/// Entry i + 1 of lower[k - 1] and upper[k - 1] links section i with section i + k. Their first and last entries are
/// zeros, so that a link to beyond either end, whose index is clamped, adds nothing.
template <class Storage>
struct BlockFactors {
  std::vector<Storage> lower;
  Storage inverse_pivots;
  std::vector<Storage> upper;
};

// Entries that decay with distance would become subnormal, which is slow.
void store_block(const Block& block, std::int64_t number, Array& blocks) {
  const double negligible = 1e-18 * block.lpNorm<Eigen::Infinity>();
  const auto fill = [&](auto values) {
    std::transform(block.data(), block.data() + block.size(), values.begin() + number * block.size(),
                   [&](double entry) { return std::abs(entry) < negligible ? 0 : entry; });
  };
  blocks.dtype() == DType::float32 ? fill(blocks.values<float>()) : fill(blocks.values<double>());
}

void eliminate(BlockBand band, const Sections& sections, std::int64_t problem, BlockFactors<Array>& factors) {
  std::vector<double> scales;
  for (std::int64_t i = 0; i < sections.count; ++i) scales.push_back(band.at(i, i).lpNorm<Eigen::Infinity>());
  for (std::int64_t i = 0; i < sections.count; ++i) {
    const Block inverse = invert_pivot(band.at(i, i), scales[i]);
    store_block(inverse, i * sections.problems + problem, factors.inverse_pivots);
    const std::int64_t reach = std::min(sections.reach, sections.count - 1 - i);
    for (std::int64_t k = 1; k <= reach; ++k) {
      const Block multiplier = band.at(i + k, i) * inverse;
      store_block(multiplier, (i + 1) * sections.problems + problem, factors.lower[k - 1]);
      store_block(inverse * band.at(i, i + k), (i + 1) * sections.problems + problem, factors.upper[k - 1]);
      for (std::int64_t m = 1; m <= reach; ++m) band.at(i + k, i + m).noalias() -= multiplier * band.at(i, i + m);
    }
  }
}

/// The cells of the grid, as [section, problem, width], and back.
class Arrangement {
 public:
  Arrangement(const Shape& shape, const Sections& sections)
      : sections_(sections), layers_(shape[sections.axes[0]] / sections.count) {
    for (const int axis : sections.axes) permuted_.push_back(shape[axis]);
  }

  [[nodiscard]] Tensor by_section(const Tensor& x) const {
    const Tensor layers = reordered(transpose(x, sections_.axes), sections_.order);
    return reshape(swap_inner(layers, layers_, sections_.problems),
                   {sections_.count, sections_.problems, sections_.width});
  }
  [[nodiscard]] Tensor on_grid(const Tensor& x) const {
    const Tensor layers = reshape(swap_inner(x, sections_.problems, layers_), permuted_);
    return transpose(reordered(layers, inverse_permutation(sections_.order)), inverse_permutation(sections_.axes));
  }

 private:
  static Tensor reordered(const Tensor& x, const std::vector<std::int64_t>& order) {
    return std::ranges::is_sorted(order) ? x : take(x, Array({std::ssize(order)}, order), 0);
  }

  /// Within each section, from [first, second, cells] to [second, first, cells].
  [[nodiscard]] Tensor swap_inner(const Tensor& x, std::int64_t first, std::int64_t second) const {
    return layers_ == 1 ? x : transpose(reshape(x, {sections_.count, first, second, -1}), {0, 2, 1, 3});
  }

  Sections sections_;
  /// The layers of the grid in one section.
  std::int64_t layers_;
  Shape permuted_;
};

BlockFactors<Tensor> factorise(const GridMatrix& matrix, const Sections& sections, DType precision) {
  const auto blocks = [&](std::int64_t count) {
    return Array(precision, {count, sections.problems, sections.width, sections.width});
  };
  BlockFactors<Array> factors{.inverse_pivots = blocks(sections.count)};
  for (std::int64_t k = 1; k <= sections.reach; ++k) {
    factors.lower.push_back(blocks(sections.count - k + 2));
    factors.upper.push_back(blocks(sections.count - k + 2));
  }
  const Array numbers =
      Arrangement(matrix.shape, sections).by_section(reshape(arange(matrix.size()), matrix.shape)).array();
  const std::vector cells(numbers.values<std::int64_t>().begin(), numbers.values<std::int64_t>().end());
  const std::vector places = inverse_permutation(cells);
  for (std::int64_t problem = 0; problem < sections.problems; ++problem) {
    eliminate(BlockBand(matrix, sections, cells, places, problem), sections, problem, factors);
  }
  const auto as_tensors = [](std::vector<Array>& arrays) {
    return Leaves(std::make_move_iterator(arrays.begin()), std::make_move_iterator(arrays.end()));
  };
  return {as_tensors(factors.lower), std::move(factors.inverse_pivots), as_tensors(factors.upper)};
}

/// A tensor can be scattered only along the grid's own axes, so shared factors are held with their problems last.
std::function<BlockFactors<Tensor>()> held(const BlockFactors<Tensor>& own, const GridMatrix& matrix) {
  if (!matrix.sharding.scatters) return [own] { return own; };
  const auto scattered = [&](const Tensor& blocks) {
    return matrix.as_tensor(transpose(blocks, {0, 2, 3, 1}).array());
  };
  return [all = tree_map(scattered, own)] {
    return tree_map([](const Tensor& blocks) { return transpose(blocks, {0, 3, 1, 2}); }, all);
  };
}

Tensor times_blocks(const Tensor& x, const Tensor& blocks) {
  return reshape(matmul(expand_dims(x, -2), blocks), x.shape());
}

/// Solves with a unit triangular factor, section by section and in place.
Tensor substitute_sections(const Leaves& links, const Tensor& b, bool backwards) {
  if (links.empty()) return b;
  const std::int64_t count = b.shape()[0];
  return wholestep::scan(count - 1, b, [&](const Tensor& x, const Tensor& step) {
    const Tensor i = backwards ? count - 2 - step : step + 1;
    Tensor section = dynamic_slice(x, 0, i, 1, Indices::clip);
    for (std::int64_t k = 1; k <= std::ssize(links); ++k) {
      const Tensor link = dynamic_slice(links[k - 1], 0, backwards ? i + 1 : i + (1 - k), 1, Indices::clip);
      section = section - times_blocks(dynamic_slice(x, 0, backwards ? i + k : i - k, 1, Indices::clip), link);
    }
    return dynamic_update(x, 0, i, section, Indices::clip);
  });
}

}  // namespace

Sections::Sections(const GridMatrix& matrix, const std::vector<int>& independent) {
  std::vector<int> others(matrix.rank());
  std::iota(others.begin(), others.end(), 0);
  std::erase_if(others, [&](int axis) { return std::ranges::count(independent, axis) > 0; });
  const auto reach_along = [&](int axis) {
    return std::min(matrix.shape[axis] - 1, matrix.reach(axis) * (matrix.is_periodic(axis) ? 2 : 1));
  };
  const int along =
      std::ranges::min(others, {}, [&](int axis) { return (2.0 * reach_along(axis) + 1) / matrix.shape[axis]; });
  std::erase(others, along);
  axes = ir::joined(std::vector{along}, independent, others);
  count = matrix.shape[along];
  for (const int axis : independent) problems *= matrix.shape[axis];
  width = matrix.size() / count / problems;
  reach = reach_along(along);
  const bool periodic = matrix.is_periodic(along);
  for (std::int64_t i = 0; i < count; ++i) order.push_back(!periodic ? i : i % 2 == 0 ? i / 2 : count - 1 - i / 2);
}

Sections Sections::coalesced() const {
  constexpr std::int64_t useful_width = 32;
  std::int64_t layers = std::max<std::int64_t>(1, useful_width / width);
  while (count % layers != 0) --layers;
  Sections wider = *this;
  wider.count = count / layers;
  wider.width = width * layers;
  wider.reach = std::min(ir::ceil_div(reach, layers), wider.count - 1);
  return wider;
}

// As a solve, so that its transpose is substitution with other factors and not a reversal, which would need a tape.
LinearMap block_inverse(const GridMatrix& matrix, const Sections& sections, DType precision) {
  const Shape shape = matrix.whole_shape(matrix.shape);
  Sections of_all_ranks = sections;
  of_all_ranks.problems = ir::element_count(shape) / sections.count / sections.width;
  const Arrangement arrangement(shape, of_all_ranks);
  return [=, get_factors = held(factorise(matrix, sections, precision), matrix),
          product = as_linear_map(matrix, precision)](const Tensor& b) {
    const Label label("coarsest level");
    const BlockFactors<Tensor> factors = get_factors();
    const auto solve_with = [&](const BlockFactors<Tensor>& by, const Tensor& right_side) {
      const Tensor y = substitute_sections(by.lower, arrangement.by_section(right_side), false);
      return Leaves{arrangement.on_grid(substitute_sections(by.upper, times_blocks(y, by.inverse_pivots), true))};
    };
    const Inverse inverse = [&](const Tensor& x, const Tensor& /*guess*/) { return solve_with(factors, x); };
    const Inverse transposed_inverse = [&](const Tensor& x, const Tensor& /*guess*/) {
      const BlockFactors<Tensor> swapped{factors.upper, factors.inverse_pivots, factors.lower};
      return solve_with(tree_map([](const Tensor& blocks) { return matrix_transpose(blocks); }, swapped), x);
    };
    return solve_implicitly(product, inverse, transposed_inverse, b, zeros_like(b))[0];
  };
}

}  // namespace wholestep::detail
