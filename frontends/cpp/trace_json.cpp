#include <wholestep/compile.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace wholestep {

std::string trace_json(const std::vector<Report>& reports) {
  double origin = HUGE_VAL;
  for (const Report& report : reports) {
    for (const Report::Event& event : report.events) origin = std::min(origin, event.start);
  }
  // Both ends are rounded to whole nanoseconds, so that events that touch do not seem to overlap.
  const auto nanoseconds = [&](double time) { return std::round((time - origin) * 1e9); };
  nlohmann::json events = nlohmann::json::array();
  for (const Report& report : reports) {
    for (const auto& [name, thread, start, seconds] : report.events) {
      events.push_back({{"name", name},
                        {"ph", "X"},
                        {"pid", 1},
                        {"tid", thread + 1},
                        {"ts", nanoseconds(start) / 1e3},
                        {"dur", (nanoseconds(start + seconds) - nanoseconds(start)) / 1e3}});
    }
  }
  return nlohmann::json{{"traceEvents", events}}.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace wholestep
