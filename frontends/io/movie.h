#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "frontends/io/plot.h"

namespace wholestep::io {

/// An animated GIF that loops. Each frame goes to the disk as it is added, so memory does not grow with the length.
/// The file appears, atomically, at `finish`; a writer destroyed before that leaves nothing.
class MovieWriter {
 public:
  explicit MovieWriter(const std::filesystem::path& path, double frames_per_second = 12);
  MovieWriter(MovieWriter&&) noexcept;
  MovieWriter& operator=(MovieWriter&&) noexcept;
  ~MovieWriter();

  /// Draws what `write_field_plot` would. All frames need the same number of panels and the same extents.
  void add_frame(const std::string& title, const std::vector<FieldPanel>& panels);
  /// Draws what `write_section_plot` would. All frames need the same sections and number of fields.
  void add_frame(const SectionPlot& plot);
  /// Draws what `write_trace_plot` would, for profiles along an axis. All frames need the same number of them.
  void add_frame(const std::string& title, const std::string& axis_label, const std::vector<double>& points,
                 const std::vector<Trace>& profiles);
  /// Needs at least one frame.
  void finish();

 private:
  class Encoder;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace wholestep::io
