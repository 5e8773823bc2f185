#include "frontends/workflows/diffraction/page.h"

#include <fmt/format.h>

#include "frontends/io/crystal/ellipsoids.h"
#include "frontends/io/crystal/refined_cif.h"
#include "frontends/io/markup.h"
#include "frontends/io/picture/figures.h"
#include "frontends/workflows/diffraction/figures.h"
#include "frontends/workflows/diffraction/report.h"

namespace wholestep::workflows::diffraction {
namespace {

using Cells = std::vector<std::string>;

constexpr const char* page_style = R"(
body { font-family: sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em; }
img { max-width: 100%; max-height: 50em; } svg { width: 100%; max-height: 40em; } pre { white-space: pre-wrap; }
table { border-collapse: collapse; } th, td { padding: 0.1em 0.8em; text-align: left; } th { border-bottom: 1px solid; }
.warning { color: #a00; }
)";

std::string section(std::string_view heading, const std::string& content) {
  return fmt::format("<h2>{}</h2>\n{}\n", heading, content);
}

std::string verbatim(const std::string& text) { return fmt::format("<pre>{}</pre>", io::escaped(text)); }

/// The first row is the head.
std::string table_of(const std::vector<Cells>& rows) {
  std::string html;
  for (const Cells& row : rows) {
    const char* tag = html.empty() ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", tag, io::escaped(cell));
    html += "</tr>\n";
  }
  return fmt::format("<table>\n{}</table>", html);
}

std::string scatter_picture(const io::ScatterPlot& plot) {
  return io::embedded_png(io::picture::draw_scatter(plot).encode_png(), plot.title);
}

std::string atoms_table(const bloch::Refinement& refinement) {
  std::vector<Cells> rows{{"Atom", "x", "y", "z", "U_eq (Å²)", "Occupancy"}};
  for (std::size_t i = 0; const bloch::Site& site : refinement.structure.sites) {
    const bloch::SiteUncertainties su =
        refinement.uncertainties.empty() ? bloch::SiteUncertainties{} : refinement.uncertainties[i++];
    Cells& row = rows.emplace_back(Cells{site.label});
    for (int axis = 0; axis < 3; ++axis) row.push_back(io::refined_text({site.position[axis], su.position[axis]}, 4));
    row.insert(row.end(),
               {io::refined_text({site.u_iso, su.u_iso}, 4), io::refined_text({site.occupancy, su.occupancy}, 3)});
  }
  return table_of(rows);
}

std::string dimensions_table(const bloch::Structure& structure, std::span<const bloch::Dimension> dimensions,
                             const std::string& unit) {
  std::vector<Cells> rows{{"Atoms", unit}};
  for (const auto& [atoms, size] : dimensions) {
    Cells labels;
    for (const bloch::PlacedAtom& atom : atoms) labels.push_back(structure.sites[atom.site].label);
    rows.push_back({fmt::to_string(fmt::join(labels, " – ")),
                    io::refined_text({size.value, size.uncertainty}, atoms.size() == 2 ? 3 : 1)});
  }
  return table_of(rows);
}

std::string curves_section(const Job& job, std::span<const bloch::RockingCurve> curves) {
  if (curves.empty()) return "";
  std::vector<Cells> rows{{"Reflection", "Rotation", "Observed", "Sum of its curve"}};
  for (const bloch::RockingCurve& curve : curves) {
    const auto& [rotation, index, observed, sigma, calculated] = curve.reflection;
    rows.push_back({fmt::to_string(fmt::join(index, " ")), std::to_string(rotation),
                    fmt::format("{:.6g} ± {:.3g}", observed, sigma), fmt::format("{:.6g}", calculated)});
  }
  return section("Rocking curves",
                 io::embedded_png(rocking_curves_png(job, curves), "rocking curves") + table_of(rows));
}

}  // namespace

std::string refinement_page(const Job& job, const bloch::Refinement& refinement,
                            const bloch::Stereochemistry& geometry) {
  const bloch::Structure& structure = refinement.structure;
  std::string warnings;
  for (const std::string& warning : refinement.warnings)
    warnings += fmt::format("<p class=\"warning\">Warning: {}</p>\n", io::escaped(warning));
  const Cells parts{verbatim(overview(job)),
                    section("Outcome", verbatim(outcome_text(job, refinement)) + warnings),
                    section("Displacement ellipsoids",
                            "<p>At 50 % probability. Pale atoms are copies by symmetry, and a red square has a U that "
                            "is not positive definite.</p>\n" +
                                io::ellipsoid_drawing(structure, geometry.bonds)),
                    section("R by frame", scatter_picture(rotations_figure(job, refinement.scores))),
                    section("Observed against calculated", scatter_picture(intensities_figure(job, refinement.scores))),
                    curves_section(job, refinement.rocking_curves),
                    section("Atoms", atoms_table(refinement)),
                    section("Bonds", dimensions_table(structure, geometry.bonds, "Å")),
                    section("Angles", dimensions_table(structure, geometry.angles, "Degrees")),
                    section("Difference potential", verbatim(peak_table(refinement))),
                    section("Outliers", verbatim(outlier_list(refinement))),
                    verbatim(settings_text(job))};
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{0}</title>\n<style>{1}</style>\n"
      "<h1>Dynamical refinement of {0}</h1>\n{2}\n</html>\n",
      io::escaped(job.settings().name), page_style, fmt::join(parts, "\n"));
}

}  // namespace wholestep::workflows::diffraction
