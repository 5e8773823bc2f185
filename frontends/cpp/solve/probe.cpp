#include <wholestep/compile.h>

#include <cmath>

#include "frontends/cpp/solve/grid_matrix.h"
#include "frontends/cpp/trace.h"

namespace wholestep::detail {
namespace {

/// Colours the cells of an axis so that any two of one colour are at least a given distance apart, around the ends too.
class Colouring {
 public:
  Colouring(const AxisLayout& axis, std::int64_t distance) : axis_(axis), period_(axis.extent) {
    for (std::int64_t period = distance; period < std::min(2 * distance, axis.extent); ++period) {
      if (period + axis.extent % period < colours()) period_ = period;
    }
  }

  /// The cells that are left over after the last whole period each have a colour of their own.
  [[nodiscard]] std::int64_t colours() const { return period_ + axis_.extent % period_; }
  [[nodiscard]] std::int64_t colour(std::int64_t i) const {
    const std::int64_t covered = axis_.extent - axis_.extent % period_;
    return i < covered ? i % period_ : period_ + i - covered;
  }

  /// For each cell, the offset of the one within reach that has a colour, if any has.
  [[nodiscard]] std::vector<std::optional<std::int64_t>> offsets_to(std::int64_t wanted, std::int64_t reach) const {
    std::vector<std::optional<std::int64_t>> offsets(axis_.extent);
    for (std::int64_t i = 0; i < axis_.extent; ++i) {
      for (std::int64_t offset = -reach; offset <= reach; ++offset) {
        if (colour(ir::floor_mod(i + offset, axis_.extent)) == wanted) offsets[i] = axis_.nearest(offset);
      }
    }
    return offsets;
  }

 private:
  AxisLayout axis_;
  std::int64_t period_;
};

/// Steps through a box in row-major order, and returns false after the last element.
bool next_in(const ranks::Box& box, Shape& at) {
  for (std::size_t axis = at.size(); axis-- > 0; at[axis] = box.start[axis]) {
    if (++at[axis] < box.start[axis] + box.shape[axis]) return true;
  }
  return false;
}

class Prober {
 public:
  Prober(const LinearMap& a, const Shape& shape, const MultigridOptions& options)
      : apply_(a, {.sharding = options.sharding}),
        box_(ranks::own_box(options.sharding.scatters ? options.sharding : Sharding{}, shape)),
        matrix_{box_.shape, options.sharding},
        reaches_(shape.size(), options.reach),
        reach_(options.reach) {
    for (const int axis : options.independent) reaches_[axis] = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      colourings_.emplace_back(AxisLayout(shape, axis), reaches_[axis] + reach_ + 1);
    }
  }

  GridMatrix run() && {
    Shape colours(colourings_.size());
    const ranks::Box palette{colours, ir::mapped(colourings_, std::mem_fn(&Colouring::colours))};
    do {
      read_columns(colours);
    } while (next_in(palette, colours));
    drop_rounding_errors();
    verify();
    return std::move(matrix_);
  }

 private:
  template <class Element>
  Array filled(const Element& element) const {
    Array x(DType::float64, matrix_.shape);
    Shape at = box_.start;
    for (double& value : x.values<double>()) {
      value = element(at);
      next_in(box_, at);
    }
    return x;
  }

  [[nodiscard]] Array image_of(const Array& x) const {
    const Tensor whole = matrix_.as_tensor(x);
    const Tensor image = apply_(whole);
    if (image.shape() == whole.shape()) return ranks::own_part(image).astype(DType::float64);
    reject({}, "multigrid",
           fmt::format("the matrix takes shape {} to {}", to_string(whole.shape()), to_string(image.shape())));
  }

  /// No row reads two cells of the same colours, so one product shows all their columns.
  void read_columns(const Shape& colours) {
    std::vector<std::vector<std::optional<std::int64_t>>> offsets;
    for (int axis = 0; axis < matrix_.rank(); ++axis) {
      offsets.push_back(colourings_[axis].offsets_to(colours[axis], reaches_[axis]));
    }
    Shape offset(matrix_.rank());
    const auto find_offset = [&](const Shape& at) {
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        if (!offsets[axis][at[axis]]) return false;
        offset[axis] = *offsets[axis][at[axis]];
      }
      return true;
    };
    const auto has_colours = [&](const Shape& at) {
      return find_offset(at) && std::ranges::count(offset, 0) == at.size();
    };
    const Array image = image_of(filled(has_colours));
    Shape at = box_.start;
    for (std::int64_t cell = 0; const double value : image.values<double>()) {
      if (value != 0 && find_offset(at)) matrix_.term(offset)[cell] = value;
      next_in(box_, at);
      ++cell;
    }
  }

  void drop_rounding_errors() {
    const std::vector<double> diagonal = matrix_.term(Shape(matrix_.rank()));
    for (auto& [offset, coefficients] : matrix_.terms) {
      for (std::size_t cell = 0; cell < diagonal.size(); ++cell) {
        if (std::abs(coefficients[cell]) < 1e-12 * std::abs(diagonal[cell])) coefficients[cell] = 0;
      }
    }
    matrix_.drop_empty_terms();
  }

  /// Compares the two products with irregular values, in problems that are too far apart to be coupled.
  void verify() const {
    double phase = 0;
    const Array x = filled([&](const Shape& at) {
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        if (reaches_[axis] < reach_ && colourings_[axis].colour(at[axis]) != 0) return 0.0;
      }
      ++phase;
      return 2 + std::sin(phase * phase);
    });
    const Array image = image_of(x);
    const std::span values = x.values<double>();
    for (std::int64_t cell = 0; cell < matrix_.size(); ++cell) {
      if (values[cell] == 0) continue;
      double error = image.values<double>()[cell];
      double scale = 0;
      for (const auto& [offset, coefficients] : matrix_.terms) {
        error -= coefficients[cell] * values[matrix_.neighbour(cell, offset)];
        scale += std::abs(coefficients[cell]);
      }
      if (std::abs(error) <= 1e-5 * scale) continue;
      reject(
          {}, "multigrid",
          std::isfinite(error)
              ? fmt::format("the function is not linear, or it reads cells further away than the reach of {}", reach_)
              : "the matrix is not finite");
    }
  }

  Program<LinearMap> apply_;
  /// The cells that this rank reads.
  ranks::Box box_;
  GridMatrix matrix_;
  /// Of the couplings that are kept.
  Shape reaches_;
  std::int64_t reach_;
  std::vector<Colouring> colourings_;
};

}  // namespace

GridMatrix probe(const LinearMap& a, const Shape& shape, const MultigridOptions& options) {
  return Prober(a, shape, options).run();
}

}  // namespace wholestep::detail
