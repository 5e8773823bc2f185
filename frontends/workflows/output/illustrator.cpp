#include "frontends/workflows/output/illustrator.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>

namespace wholestep::workflows {
namespace {

/// For each index along an axis other than the first, the elements that have it, in an array of the given shape.
std::vector<Array> cut(const io::LazyArray& values, std::size_t axis, const Shape& indices, const Shape& shape) {
  std::vector<Array> planes(indices.size(), Array(values.dtype(), shape));
  const Shape& whole = values.shape();
  const std::size_t run =
      std::reduce(whole.begin() + axis + 1, whole.end(), itemsize(values.dtype()), std::multiplies());
  std::size_t filled = 0;
  values.for_each_slab([&](std::int64_t, const Array& slab) {
    for (std::size_t start = 0; start < slab.bytes().size(); start += whole[axis] * run, filled += run) {
      for (std::size_t i = 0; i < planes.size(); ++i) {
        std::ranges::copy(slab.bytes().subspan(start + indices[i] * run, run), &planes[i].bytes()[filled]);
      }
    }
  });
  return planes;
}

}  // namespace

io::PlotAxis plot_axis(const Axis& axis) {
  const double lower = axis.origin + (axis.shift - 0.5) * axis.spacing();
  return {axis.name, {lower, lower + axis.length}};
}

Illustrator::Illustrator(const Model& model) {
  if (model.make_cuts) cuts_ = model.make_cuts();
  std::ranges::copy_if(model.axes(), std::back_inserter(shown_axes_), [](const Axis& axis) { return axis.size > 1; });
  if (shown_axes_.empty()) shown_axes_.push_back(model.axes().front());
  if (shown_axes_.size() < 3) return;
  cut_axis_ = shown_axes_[1];
  shown_axes_.erase(shown_axes_.begin() + 1);
}

void Illustrator::write(const std::filesystem::path& file, const std::string& title,
                        const std::vector<LabelledField>& fields) {
  if (cuts_) return io::write_section_plot(file, sections_of(title, fields));
  if (shown_axes_.size() == 2) return io::write_field_plot(file, with_place(title), panels_of(fields));
  io::write_trace_plot(file, title, shown_axes_[0].name, shown_axes_[0].points(), profiles_of(fields));
}

void Illustrator::add_to(io::MovieWriter& movie, const std::string& title, const std::vector<LabelledField>& fields) {
  if (cuts_) return movie.add_frame(sections_of(title, fields));
  if (shown_axes_.size() == 2) return movie.add_frame(with_place(title), panels_of(fields));
  movie.add_frame(title, shown_axes_[0].name, shown_axes_[0].points(), profiles_of(fields));
}

std::string Illustrator::with_place(const std::string& title) const {
  if (!cut_axis_) return title;
  return fmt::format("{}, {} = {:.3g}", title, cut_axis_->name, cut_axis_->points()[cut_axis_->size / 2]);
}

Array Illustrator::shown_part(const io::LazyArray& field) const {
  Shape shape;
  for (const Axis& axis : shown_axes_) shape.push_back(axis.size);
  if (cut_axis_) return cut(field, 1, {cut_axis_->size / 2}, shape).front();
  Array whole(field.dtype(), shape);
  std::ranges::copy(field.whole().bytes(), whole.bytes().begin());
  return whole;
}

io::Interval Illustrator::widen_range(std::size_t index, const LabelledField& field, const Array& shown) {
  const Array wide = shown.astype(DType::float64);
  const auto [lower, upper] = std::ranges::minmax(wide.values<double>());
  io::Interval& range = ranges_.try_emplace(index, field.range.value_or(io::Interval{lower, upper})).first->second;
  range = {std::min(range.lower, lower), std::max(range.upper, upper)};
  return range;
}

std::vector<io::Trace> Illustrator::profiles_of(const std::vector<LabelledField>& fields) {
  std::vector<io::Trace> profiles;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Array profile = fields[i].values.astype(DType::float64).whole();
    const std::span<const double> values = profile.values<double>();
    profiles.push_back({fields[i].label, {values.begin(), values.end()}, widen_range(i, fields[i], profile)});
  }
  return profiles;
}

std::vector<io::FieldPanel> Illustrator::panels_of(const std::vector<LabelledField>& fields) {
  std::vector<io::FieldPanel> panels;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    // A grid of three axes follows the magnetic field, so its coordinates are not lengths.
    const bool to_scale = fields[i].values.shape().size() == 2;
    Array plane = shown_part(fields[i].values);
    const io::Interval range = widen_range(i, fields[i], plane);
    panels.push_back(
        {fields[i].label, std::move(plane), plot_axis(shown_axes_[0]), plot_axis(shown_axes_[1]), range, to_scale});
  }
  return panels;
}

io::SectionPlot Illustrator::sections_of(const std::string& title, const std::vector<LabelledField>& fields) {
  io::SectionPlot plot = cuts_->plot;
  plot.title = title;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Shape& shape = fields[i].values.shape();
    io::SectionField row{.label = fields[i].label};
    row.values = cut(fields[i].values, 2, cuts_->planes, {shape[0], shape[1]});
    for (const Array& plane : row.values) row.colour_range = widen_range(i, fields[i], plane);
    plot.fields.push_back(std::move(row));
  }
  return plot;
}

}  // namespace wholestep::workflows
