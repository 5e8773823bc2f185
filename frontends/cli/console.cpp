#include "frontends/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <sstream>

#include "frontends/cli/process.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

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

std::atomic<bool> shows_bar = false;

bool write_to(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

std::string marked(std::string_view mark, std::string_view message) {
  std::istringstream lines{std::string(message)};
  std::string text;
  for (std::string line; std::getline(lines, line);) text += fmt::format("wholestep: {}: {}\n", mark, line);
  return text;
}

double fraction_of(const Progress& progress, std::int64_t done) {
  return static_cast<double>(done) / static_cast<double>(progress.last);
}

std::string status_of(const Progress& progress) {
  const auto& [unit, first, done, last, seconds, remark, is_over] = progress;
  const double rate = (done - first) / seconds;
  return fmt::format("{:3.0f}%  {} {}/{}  {:.{}f} {}s/s  {} left{}{}", std::floor(100 * fraction_of(progress, done)),
                     unit, done, last, rate, rate < 10 ? 2 : 0, unit, workflows::format_duration((last - done) / rate),
                     remark.empty() ? "" : "  ", remark);
}

std::string frame_text(const Frame& frame, const std::vector<Quantity>& diagnostics) {
  std::string text = fmt::format("step {}, t = {:g}", frame.step, frame.time);
  // Those of the integrator follow the system's.
  std::map<std::string, double> rest = frame.diagnostics;
  for (const Quantity& each : diagnostics)
    text += fmt::format(", {} = {:.8g}", each.name, rest.extract(each.name).mapped());
  for (const auto& [name, value] : rest) text += fmt::format(", {} = {:.8g}", name, value);
  return text;
}

}  // namespace

void tell(std::string_view text) {
  if (!workflows::is_lead()) return;
  write_to(stderr, fmt::format("{}{}", shows_bar.exchange(false) ? erase_line : "", text));
}

void print(std::string_view text) {
  if (!workflows::is_lead() || write_to(stdout, text)) return;
  throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

std::string error_text(std::string_view message) { return marked("error", message); }

void report_error(std::string_view message) { write_to(stderr, error_text(message)); }

Observer Console::observer() {
  Observer observer{.warning = [](const std::string& message) { tell(marked("warning", message)); },
                    // A workflow that can be rescued is left to that, which is the prompter way.
                    .wants_stop = [this] { return !rescuer_.joinable() && is_interrupted(); },
                    .offer_rescue = [this](const Observer::Rescue& rescue) { rescuer_ = defer_interrupts(rescue); }};
  if (verbosity_ != Verbosity::quiet) observer.note = [](const std::string& line) { tell(line + "\n"); };
  if (verbosity_ == Verbosity::summary) observer.progress = std::bind_front(&Console::show_progress, this);
  if (verbosity_ == Verbosity::detailed) {
    observer.stage = std::bind_front(&Console::show_detail, this);
    observer.frame = [this](const Frame& frame) { show_detail("frame", frame_text(frame, diagnostics_)); };
  }
  return observer;
}

void Console::show(const Result& result) const {
  print(result.profile);
  if (verbosity_ != Verbosity::quiet) print(result.summary);
}

void Console::show_progress(const Progress& progress) {
  if (progress.is_over) {
    shown_.reset();
    return tell("");
  }

  const double fraction = fraction_of(progress, progress.done);
  if (can_redraw()) {
    if (shown_ && since_shown_.seconds() < seconds_between_bars) return;
    tell(bar_line(fraction, status_of(progress)));
    shows_bar = true;
  } else {
    const bool another_tenth =
        std::floor(10 * fraction) > std::floor(10 * fraction_of(progress, shown_.value_or(progress.first)));
    const double waited = shown_ ? since_shown_.seconds() : progress.seconds;
    if (!another_tenth || progress.done == progress.last || waited < seconds_between_lines) return;
    tell(status_of(progress) + "\n");
  }
  shown_ = progress.done;
  since_shown_ = {};
}

void Console::show_detail(const std::string& stage, const std::string& message) const {
  tell(fmt::format("[{:8.3f} s] {}: {}\n", since_start_.seconds(), stage, message));
}

}  // namespace wholestep::cli
