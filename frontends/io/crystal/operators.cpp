#include "frontends/io/crystal/operators.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <gemmi/symmetry.hpp>

#include "frontends/bloch/algebra.h"
#include "frontends/io/crystal/text.h"

namespace wholestep::io {
namespace {

using bloch::SymmetryOperator;

constexpr std::string_view coordinates = "xyz";
/// Every translation of the International Tables is a multiple of 1/24.
constexpr int denominator = gemmi::Op::DEN;
constexpr double rounding_allowed = 0.004;

std::optional<double> parse_fraction(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<double> above = parse_number(text.substr(0, slash));
  if (slash == std::string_view::npos || !above) return above;
  const double below = parse_number(text.substr(slash + 1)).value_or(0);
  return below > 0 ? std::optional(*above / below) : std::nullopt;
}

/// Adds a term such as "-x", "+1/2" or "2*y" to one row.
bool add_term(std::string_view term, bloch::Vector3& row, double& translation) {
  const double sign = term.starts_with('-') ? -1 : 1;
  if (term.starts_with('-') || term.starts_with('+')) term.remove_prefix(1);
  if (term.empty()) return false;
  const std::size_t axis = coordinates.find(term.back());
  if (axis != std::string_view::npos) term.remove_suffix(term.substr(0, term.size() - 1).ends_with('*') ? 2 : 1);
  const std::optional<double> size = term.empty() ? 1 : parse_fraction(term);
  if (size) (axis == std::string_view::npos ? translation : row[axis]) += sign * *size;
  return size.has_value();
}

bool parse_row(std::string_view text, bloch::Vector3& row, double& translation) {
  while (!text.empty()) {
    const std::string_view term = text.substr(0, text.find_first_of("+-", 1));
    if (!add_term(term, row, translation)) return false;
    text.remove_prefix(term.size());
  }
  const double exact = std::round(translation * denominator) / denominator;
  if (std::abs(exact - translation) < rounding_allowed) translation = exact;
  const auto is_small = [](double entry) { return std::abs(entry) < 100; };
  return is_small(translation) &&
         std::ranges::all_of(row, [&](double entry) { return is_small(entry) && entry == std::round(entry); });
}

std::string row_text(const bloch::Vector3& row, double translation) {
  const auto parts = [](double value) { return static_cast<int>(std::lround(value * denominator)); };
  const bool is_fraction = std::abs(translation * denominator - parts(translation)) < 1e-9;
  const int fraction = is_fraction && parts(translation) % denominator != 0 ? parts(translation) : 0;
  return gemmi::make_triplet_part({parts(row[0]), parts(row[1]), parts(row[2])}, fraction) +
         (is_fraction ? "" : fmt::format("{:+g}", translation));
}

}  // namespace

std::optional<SymmetryOperator> parse_operator(std::string_view text) {
  std::string compact = lower_case(text);
  std::erase_if(compact, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; });
  if (std::ranges::count(compact, ',') != 2) return std::nullopt;
  SymmetryOperator op{.rotation = {}};
  std::size_t start = 0;
  for (int i = 0; i < 3; ++i) {
    const std::size_t end = compact.find(',', start);
    if (!parse_row(std::string_view(compact).substr(start, end - start), op.rotation[i], op.translation[i])) return {};
    start = end + 1;
  }
  return std::abs(bloch::determinant(op.rotation)) == 1 ? std::optional(op) : std::nullopt;
}

std::string operator_text(const SymmetryOperator& op) {
  const auto row = [&](int i) { return row_text(op.rotation[i], op.translation[i]); };
  return fmt::format("{},{},{}", row(0), row(1), row(2));
}

}  // namespace wholestep::io
