#include "frontends/cli/run/pictures.h"

#include <fmt/core.h>

#include "frontends/cli/run/illustrator.h"
#include "frontends/cli/run/interrupt.h"
#include "frontends/io/history.h"
#include "frontends/io/movie.h"
#include "frontends/io/plot.h"

namespace wholestep::cli {
namespace {

/// Half a minute to watch. A longer history is thinned evenly.
constexpr std::int64_t max_movie_frames = 360;

std::string title_of(const Case& setup) { return fmt::format("{}: {}", setup.name, setup.model.title); }

std::string title_at(const Case& setup, double time) { return fmt::format("{}, t = {:g}", title_of(setup), time); }

std::vector<LabelledField> fields_at(const Case& setup, const io::HistoryReader& history, std::int64_t record) {
  std::vector<LabelledField> fields;
  for (const Field& field : setup.model.all_fields())
    fields.push_back({field.long_name, history.open_frame(field.name, record)});
  return fields;
}

}  // namespace

void write_plots(const Case& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::vector<double> times = history.times();
  Illustrator(setup.model)
      .write(folder.path(Output::field_plot), title_at(setup, times.back()),
             fields_at(setup, history, history.records() - 1));

  std::vector<io::Trace> traces;
  traces.reserve(setup.model.diagnostics.size());
  for (const auto& [name, long_name] : setup.model.diagnostics) traces.push_back({long_name, history.trace(name)});
  io::write_trace_plot(folder.path(Output::trace_plot), title_of(setup), "time", times, traces);

  if (!setup.model.make_poincare_plot) return;
  io::SectionPlot plot = setup.model.make_poincare_plot();
  plot.title = fmt::format("{}: {}", setup.name, plot.title);
  io::write_section_plot(folder.path(Output::poincare_plot), plot);
}

bool write_movie(const Case& setup, const OutputFolder& folder) {
  const io::HistoryReader history(folder.path(Output::history));
  const std::int64_t last = history.records() - 1;
  const std::int64_t stride = last / max_movie_frames + 1;

  const std::vector<double> times = history.times();
  Illustrator illustrator(setup.model);
  io::MovieWriter movie(folder.path(Output::movie));
  for (std::int64_t record = last % stride; record <= last; record += stride) {
    if (interrupt_requested()) return false;
    illustrator.add_to(movie, title_at(setup, times[record]), fields_at(setup, history, record));
  }
  movie.finish();
  return true;
}

}  // namespace wholestep::cli
