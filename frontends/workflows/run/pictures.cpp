#include "frontends/workflows/run/pictures.h"

#include <fmt/core.h>

#include "frontends/io/history.h"
#include "frontends/io/movie.h"
#include "frontends/io/plot.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/output/illustrator.h"

namespace wholestep::workflows {
namespace {

/// Half a minute to watch. A longer history is thinned evenly.
constexpr std::int64_t max_movie_frames = 360;

std::string title_of(const Setup& setup) { return fmt::format("{}: {}", setup.name(), setup.model.system.title); }

std::string title_at(const Setup& setup, double time) { return fmt::format("{}, t = {:g}", title_of(setup), time); }

std::vector<LabelledField> fields_at(const Setup& setup, const io::HistoryReader& history, std::int64_t record) {
  std::vector<LabelledField> fields;
  for (const Quantity& field : setup.model.system.all_fields())
    fields.push_back({field.long_name, history.open_frame(field.name, record)});
  return fields;
}

}  // namespace

void write_plots(const Setup& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::vector<double> times = history.times();
  Illustrator(setup.model)
      .write(folder.path(Output::field_plot), title_at(setup, times.back()),
             fields_at(setup, history, history.records() - 1));

  std::vector<io::Trace> traces;
  traces.reserve(setup.model.diagnostics().size());
  for (const auto& [name, long_name] : setup.model.diagnostics()) traces.push_back({long_name, history.trace(name)});
  if (!traces.empty()) io::write_trace_plot(folder.path(Output::trace_plot), title_of(setup), "time", times, traces);

  if (!setup.model.make_poincare_plot) return;
  io::SectionPlot plot = setup.model.make_poincare_plot();
  plot.title = fmt::format("{}: {}", setup.name(), plot.title);
  io::write_section_plot(folder.path(Output::poincare_plot), plot);
}

bool write_movie(const Setup& setup, const OutputFolder& folder, const Observer& observer) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::int64_t last = history.records() - 1;
  const std::int64_t stride = last / max_movie_frames + 1;

  const std::vector<double> times = history.times();
  Illustrator illustrator(setup.model);
  io::MovieWriter movie(folder.path(Output::movie));
  for (std::int64_t record = last % stride; record <= last; record += stride) {
    if (observer.wants_stop()) return false;
    illustrator.add_to(movie, title_at(setup, times[record]), fields_at(setup, history, record));
  }
  movie.finish();
  return true;
}

}  // namespace wholestep::workflows
