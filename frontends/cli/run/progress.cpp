#include "frontends/cli/run/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 2;
constexpr int widest_bar = 30;
constexpr std::string_view erase_line = "\r\x1b[K";

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// A line that wrapped could not be redrawn, so the bar gives way to the text, and the text to the edge.
std::string bar_line(double fraction, const std::string& status) {
  const int columns = terminal_columns() - 1;
  const int width = std::clamp(columns - static_cast<int>(status.size()) - 3, 0, widest_bar);
  const std::string filled(static_cast<std::size_t>(fraction * width), '#');
  return fmt::format("[{:-<{}}] {}", filled, width, status).substr(0, columns);
}

}  // namespace

Progress::Progress(std::string unit, std::int64_t first_step, std::int64_t last_step, bool quiet)
    : unit_(std::move(unit)),
      style_(can_redraw() ? Style::bar : Style::lines),
      first_step_(first_step),
      last_step_(last_step),
      shown_step_(first_step) {
  if (quiet) style_ = Style::silent;
}

Progress::~Progress() {
  if (style_ == Style::bar) tell(erase_line);
}

void Progress::update(std::int64_t step, std::string_view remark) {
  if (!is_due(step)) return;
  const std::string text = remark.empty() ? status(step) : fmt::format("{}  {}", status(step), remark);
  tell(style_ == Style::bar ? std::string(erase_line) + bar_line(fraction(step), text) : text + "\n");
  shown_step_ = step;
  since_shown_ = {};
}

bool Progress::is_due(std::int64_t step) const {
  if (style_ == Style::silent) return false;
  if (style_ == Style::bar) return shown_step_ == first_step_ || since_shown_.seconds() >= seconds_between_bars;
  const bool another_tenth = std::floor(10 * fraction(step)) > std::floor(10 * fraction(shown_step_));
  return another_tenth && step < last_step_ && since_shown_.seconds() >= seconds_between_lines;
}

std::string Progress::status(std::int64_t step) const {
  const double rate = (step - first_step_) / since_start_.seconds();
  return fmt::format("{:3.0f}%  {} {}/{}  {:.{}f} {}s/s  {} left", std::floor(100 * fraction(step)), unit_, step,
                     last_step_, rate, rate < 10 ? 2 : 0, unit_, format_duration((last_step_ - step) / rate));
}

void erase_progress_bar() {
  if (can_redraw()) tell(erase_line);
}

}  // namespace wholestep::cli
