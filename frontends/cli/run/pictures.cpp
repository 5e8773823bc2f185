#include "frontends/cli/run/pictures.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "frontends/cli/run/interrupt.h"
#include "frontends/io/history.h"
#include "frontends/io/movie.h"
#include "frontends/io/plot.h"

namespace wholestep::cli {
namespace {

/// Half a minute to watch. A longer history is thinned evenly.
constexpr std::int64_t max_movie_frames = 360;

io::PlotAxis plot_axis(const Axis& axis) {
  const double lower = axis.origin - axis.spacing() / 2;
  return {axis.name, {lower, lower + axis.length}};
}

std::string title_of(const Case& setup) { return fmt::format("{}: {}", setup.name, setup.model.title); }

io::Interval widened(const std::optional<io::Interval>& range, const Array& values) {
  const Array wide = values.astype(DType::float64);
  const auto [lower, upper] = std::ranges::minmax(wide.values<double>());
  if (!range) return {lower, upper};
  return {std::min(range->lower, lower), std::max(range->upper, upper)};
}

/// values[:, :, index]
Array plane_of(const Array& values, std::int64_t index) {
  const Shape& shape = values.shape();
  Array plane(values.dtype(), {shape[0], shape[1]});
  const std::size_t size = itemsize(values.dtype());
  for (std::int64_t i = 0; i < plane.size(); ++i) {
    std::ranges::copy(values.bytes().subspan((i * shape[2] + index) * size, size), &plane.bytes()[i * size]);
  }
  return plane;
}

/// Makes pictures of a history's frames. Their colours cover all the values that it has drawn so far: in a movie, a
/// range for each frame would flicker, and one for all would hide the growth.
class Illustrator {
 public:
  Illustrator(const Case& setup, const io::HistoryReader& history)
      : setup_(setup),
        history_(history),
        times_(history.times()),
        fields_(setup.model.all_fields()),
        ranges_(fields_.size()) {
    if (setup.model.make_cuts) cuts_ = setup.model.make_cuts();
  }

  void write(const std::filesystem::path& file, std::int64_t record) {
    if (cuts_) return io::write_section_plot(file, sections_at(record));
    io::write_field_plot(file, title_at(record), panels_at(record));
  }

  void add_to(io::MovieWriter& movie, std::int64_t record) {
    if (cuts_) return movie.add_frame(sections_at(record));
    movie.add_frame(title_at(record), panels_at(record));
  }

 private:
  [[nodiscard]] std::string title_at(std::int64_t record) const {
    return fmt::format("{}, t = {:g}", title_of(setup_), times_[record]);
  }

  std::vector<io::FieldPanel> panels_at(std::int64_t record) {
    const std::vector<Axis>& axes = setup_.model.axes;
    std::vector<io::FieldPanel> panels;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      Array values = history_.frame(fields_[i].name, record);
      ranges_[i] = widened(ranges_[i], values);
      panels.push_back({fields_[i].long_name, std::move(values), plot_axis(axes[0]), plot_axis(axes[1]), ranges_[i]});
    }
    return panels;
  }

  io::SectionPlot sections_at(std::int64_t record) {
    io::SectionPlot plot = cuts_->plot;
    plot.title = title_at(record);
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const Array values = history_.frame(fields_[i].name, record);
      std::vector<Array> planes;
      for (const std::int64_t index : cuts_->planes) {
        ranges_[i] = widened(ranges_[i], planes.emplace_back(plane_of(values, index)));
      }
      plot.fields.push_back({fields_[i].long_name, std::move(planes), ranges_[i]});
    }
    return plot;
  }

  const Case& setup_;
  const io::HistoryReader& history_;
  std::vector<double> times_;
  std::vector<Field> fields_;
  std::vector<std::optional<io::Interval>> ranges_;
  std::optional<Cuts> cuts_;
};

}  // namespace

void write_plots(const Case& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  Illustrator(setup, history).write(folder.path(Output::field_plot), history.records() - 1);

  std::vector<io::Trace> traces;
  traces.reserve(setup.model.diagnostics.size());
  for (const auto& [name, long_name] : setup.model.diagnostics) traces.push_back({long_name, history.trace(name)});
  io::write_trace_plot(folder.path(Output::trace_plot), title_of(setup), "time", history.times(), traces);

  if (!setup.model.make_poincare_plot) return;
  io::SectionPlot plot = setup.model.make_poincare_plot();
  plot.title = fmt::format("{}: {}", setup.name, plot.title);
  io::write_section_plot(folder.path(Output::poincare_plot), plot);
}

bool write_movie(const Case& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::int64_t last = history.records() - 1;
  const std::int64_t stride = last / max_movie_frames + 1;

  Illustrator illustrator(setup, history);
  io::MovieWriter movie(folder.path(Output::movie));
  for (std::int64_t record = last % stride; record <= last; record += stride) {
    if (interrupt_requested()) return false;
    illustrator.add_to(movie, record);
  }
  movie.finish();
  return true;
}

}  // namespace wholestep::cli
