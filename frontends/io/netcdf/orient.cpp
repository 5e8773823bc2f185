#include "frontends/io/netcdf/conventions.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <sstream>

#include <fmt/format.h>

#include "frontends/io/failure.h"
#include "frontends/io/spelling.h"

namespace wholestep::io::netcdf {
namespace {

constexpr int unknown = -1;
constexpr int time_axis = -2;

/// One of a variable's dimensions that has more than one point. The others need no place on the grid.
struct Dimension {
  /// Among those of the variable.
  std::size_t position = 0;
  /// An index into the grid, or one of the constants above.
  int axis = unknown;
  const Variable* coordinate = nullptr;
  bool descends = false;
};

/// The axis that a name such as x, X, nx or x_dim stands for.
int axis_called(const std::string& name, const Grid& grid) {
  static const std::map<std::string, std::string> synonyms{
      {"lon", "x"}, {"longitude", "x"}, {"lat", "y"}, {"latitude", "y"}, {"time", "t"}};
  std::istringstream words(lower_case(name));
  for (std::string word; std::getline(words, word, '_');) {
    if (const auto synonym = synonyms.find(word); synonym != synonyms.end()) word = synonym->second;
    const auto means = [&](const std::string& axis) { return word == axis || word == "n" + axis; };
    if (means("t")) return time_axis;
    const auto found = std::ranges::find_if(grid, means, &GridAxis::name);
    if (found != grid.end()) return static_cast<int>(found - grid.begin());
  }
  return unknown;
}

/// By its own name, or else by the name or the attribute `axis` of its coordinate. That is the variable of the same
/// name, or else one along it that is named for an axis, as in x(column).
Dimension identify(const Dataset& dataset, const Variable& variable, std::size_t position, const Grid& grid) {
  const std::string& name = variable.axes[position];
  Dimension dimension{.position = position, .axis = axis_called(name, grid)};
  for (const Variable& other : dataset.variables()) {
    if (other.axes != std::vector{name} || !other.dtype || other.id == variable.id) continue;
    int axis = axis_called(dataset.text_attribute(other, "axis"), grid);
    // Only a whole name counts here, since u_x(y) is no coordinate.
    if (axis == unknown && other.name.find('_') == std::string::npos) axis = axis_called(other.name, grid);
    const bool agrees = dimension.axis == unknown ? axis >= 0 : axis == dimension.axis;
    if (other.name != name && (dimension.coordinate || !agrees)) continue;
    dimension.coordinate = &other;
    if (dimension.axis == unknown) dimension.axis = axis;
  }
  return dimension;
}

class Orientation {
 public:
  Orientation(const Dataset& dataset, const Variable& variable, Grid grid)
      : dataset_(&dataset), variable_(variable), grid_(std::move(grid)) {
    if (std::ranges::count(variable.shape, 0) > 0) refuse("it has no values");
    for (std::size_t position = 0; position < variable.shape.size(); ++position) {
      if (variable.shape[position] > 1) dimensions_.push_back(identify(dataset, variable, position, grid_));
    }
    place_unknown_dimensions();
    expect_lengths_of_grid();
    for (Dimension& dimension : dimensions_) dimension.descends = descends(dimension);
  }

  [[nodiscard]] Shape shape() const {
    Shape lengths;
    for (const GridAxis& axis : grid_) lengths.push_back(axis.length);
    return lengths;
  }

  [[nodiscard]] Array rows(std::int64_t first, std::int64_t count) const {
    Shape start(variable_.shape.size(), 0);
    Shape extents = variable_.shape;
    for (const Dimension& dimension : dimensions_) {
      const std::int64_t length = length_of(dimension);
      if (dimension.axis == time_axis) {
        start[dimension.position] = dimension.descends ? 0 : length - 1;
        extents[dimension.position] = 1;
      } else if (dimension.axis == 0) {
        start[dimension.position] = dimension.descends ? length - first - count : first;
        extents[dimension.position] = count;
      }
    }
    return rearrange(dataset_->read_box(variable_, start, extents), shape_of_rows(shape(), count));
  }

 private:
  [[nodiscard]] std::int64_t length_of(const Dimension& dimension) const { return variable_.shape[dimension.position]; }

  [[nodiscard]] std::int64_t dimensions_along(int axis) const {
    return std::ranges::count(dimensions_, axis, &Dimension::axis);
  }

  /// They take the remaining axes in order. That is a guess if there are several, and the named ones are out of order.
  void place_unknown_dimensions() {
    std::vector<int> vacant;
    for (int axis = 0; axis < std::ssize(grid_); ++axis) {
      if (grid_[axis].length > 1 && dimensions_along(axis) == 0) vacant.push_back(axis);
    }
    if (dimensions_along(unknown) > std::ssize(vacant) && variable_.has_records) {
      if (Dimension& first = dimensions_.front(); first.position == 0 && first.axis == unknown) first.axis = time_axis;
    }
    if (dimensions_along(unknown) != std::ssize(vacant)) refuse("their axes differ");
    std::vector<int> order;
    for (auto next = vacant.begin(); Dimension & dimension : dimensions_) {
      if (dimension.axis == unknown) dimension.axis = *next++;
      if (dimensions_along(dimension.axis) > 1) refuse("two of its dimensions stand for one axis");
      if (dimension.axis != time_axis) order.push_back(dimension.axis);
    }
    if (vacant.size() > 1 && !std::ranges::is_sorted(order)) {
      refuse("the order of its dimensions is in doubt. Give them the names of the mesh's axes");
    }
  }

  void expect_lengths_of_grid() const {
    for (const Dimension& dimension : dimensions_) {
      if (dimension.axis == time_axis || length_of(dimension) == grid_[dimension.axis].length) continue;
      refuse(fmt::format("their lengths along {} differ", grid_[dimension.axis].name));
    }
  }

  [[nodiscard]] bool descends(const Dimension& dimension) const {
    if (!dimension.coordinate) return false;
    const Variable& coordinate = *dimension.coordinate;
    const Array stored = dataset_->open(coordinate).whole().astype(DType::float64);
    // One that was declared and never written says nothing.
    if (std::ranges::count(stored.values<double>(), stored.values<double>().front()) == stored.size()) return false;
    const Array decoded = decode(*dataset_, coordinate, stored).whole();
    const std::span<const double> points = decoded.values<double>();
    const double spacing = (points.back() - points.front()) / static_cast<double>(points.size() - 1);
    for (std::size_t i = 0; i < points.size() && dimension.axis != time_axis; ++i) {
      if (std::abs(points[i] - points.front() - static_cast<double>(i) * spacing) < std::abs(spacing) / 4) continue;
      refuse(fmt::format("the points of '{}' are out of order or unevenly spaced", coordinate.name));
    }
    return spacing < 0;
  }

  /// Permutes and reverses the axes of a box of the variable.
  [[nodiscard]] Array rearrange(const Array& box, const Shape& shape) const {
    Shape strides(shape.size(), 0);
    std::int64_t source = 0;
    std::int64_t stride = box.size();
    for (const Dimension& dimension : dimensions_) {
      const std::int64_t extent = box.shape()[dimension.position];
      if (dimension.axis == time_axis || extent == 0) continue;
      stride /= extent;
      strides[dimension.axis] = dimension.descends ? -stride : stride;
      if (dimension.descends) source += (extent - 1) * stride;
    }
    Array result(box.dtype(), shape);
    const std::size_t width = itemsize(box.dtype());
    const std::byte* const from = box.bytes().data();
    std::byte* const to = result.bytes().data();
    Shape index(shape.size(), 0);
    for (std::int64_t target = 0, size = result.size(); target < size; ++target) {
      std::memcpy(to + target * width, from + source * width, width);
      for (std::size_t axis = shape.size(); axis-- > 0; index[axis] = 0) {
        source += strides[axis];
        if (++index[axis] < shape[axis]) break;
        source -= strides[axis] * shape[axis];
      }
    }
    return result;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    std::vector<std::string> stored(variable_.axes.size());
    std::ranges::transform(variable_.axes, variable_.shape, stored.begin(), describe);
    std::vector<std::string> wanted;
    for (const GridAxis& axis : grid_) wanted.push_back(describe(axis.name, axis.length));
    fail_to_read(dataset_->path(), fmt::format("{}({}) does not fit the mesh ({}): {}", variable_.name,
                                               fmt::join(stored, ", "), fmt::join(wanted, ", "), cause));
  }

  static std::string describe(const std::string& name, std::int64_t length) {
    return fmt::format("{} = {}", name, length);
  }

  const Dataset* dataset_;
  Variable variable_;
  Grid grid_;
  std::vector<Dimension> dimensions_;
};

}  // namespace

LazyArray orient(const Dataset& dataset, const Variable& variable, const Grid& grid) {
  const DType dtype = dataset.open(variable).dtype();
  const Orientation orientation(dataset, variable, grid);
  return {dtype, orientation.shape(), std::bind_front(&Orientation::rows, orientation)};
}

}  // namespace wholestep::io::netcdf
