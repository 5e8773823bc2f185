#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/io/lazy_array.h"
#include "frontends/io/movie.h"
#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {

[[nodiscard]] io::PlotAxis plot_axis(const Axis& axis);

struct LabelledField {
  std::string label;
  /// On the model's grid.
  io::LazyArray values;
  /// What the colours or the axis must cover, besides the values that are shown.
  std::optional<io::Interval> range;
};

/// Makes pictures of fields: in the model's cuts if it has any, and otherwise along the axes that have more than one
/// cell. Of three such axes it shows the plane across the magnetic field, half-way along y; one gives profiles.
///
/// The range of each field covers all the values that it has drawn so far: in a movie, a range for each frame would
/// flicker, and one for all would hide the growth.
class Illustrator {
 public:
  explicit Illustrator(const Model& model);

  void write(const std::filesystem::path& file, const std::string& title, const std::vector<LabelledField>& fields);
  void add_to(io::MovieWriter& movie, const std::string& title, const std::vector<LabelledField>& fields);

 private:
  [[nodiscard]] std::string with_place(const std::string& title) const;
  [[nodiscard]] Array shown_part(const io::LazyArray& field) const;
  io::Interval widen_range(std::size_t index, const LabelledField& field, const Array& shown);
  std::vector<io::Trace> profiles_of(const std::vector<LabelledField>& fields);
  std::vector<io::FieldPanel> panels_of(const std::vector<LabelledField>& fields);
  io::SectionPlot sections_of(const std::string& title, const std::vector<LabelledField>& fields);

  std::optional<Cuts> cuts_;
  std::vector<Axis> shown_axes_;
  /// The middle one, where all three have more than one cell.
  std::optional<Axis> cut_axis_;
  std::map<std::size_t, io::Interval> ranges_;
};

}  // namespace wholestep::workflows
