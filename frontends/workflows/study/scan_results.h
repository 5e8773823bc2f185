#pragma once

#include "frontends/workflows/study/ensemble.h"

// The results of a scan, for files, pictures and people.

namespace wholestep::workflows {

struct Scan {
  std::vector<ScanAxis> axes;
  Probe probe;
  bool averages = false;
  /// One for each combination, with the last axis varying fastest.
  std::vector<Point> points;
  std::vector<Member> members;

  /// Such as "alpha = 0.1, kappa = 2".
  [[nodiscard]] std::string label_of(std::size_t index) const;
};

/// A case that failed has NaN. Before any has run, this gives the names alone.
[[nodiscard]] io::Table table_of(const Scan& scan);
[[nodiscard]] Json scan_json(const Scan& scan);
[[nodiscard]] std::string scan_text(const Scan& scan);
/// The diagnostics against the axis that has most values, and any profiles and spectra.
void draw_scan(const Scan& scan, const Study& study);

}  // namespace wholestep::workflows
