#include "codegen/lane_runs.h"

#include <algorithm>
#include <map>

namespace wholestep::codegen {
namespace {

using ir::Op;

/// Carries out index arithmetic for one lane.
class LaneFolder {
 public:
  LaneFolder(const RoutineBuilder& builder, int lane) : b_(builder), lane_(lane) {}

  std::optional<std::int64_t> operator()(Id id) {
    if (!known_.contains(id)) known_[id] = fold(b_[id]);
    return known_.at(id);
  }

 private:
  std::optional<std::int64_t> fold(const Instruction& instruction) {
    if (instruction.code == Code::lane) return lane_;
    if (ir::is_float(instruction.dtype)) return std::nullopt;
    if (instruction.code == Code::constant) return value_of(instruction).item<std::int64_t>();
    if (instruction.code != Code::compute) return std::nullopt;
    std::vector<std::int64_t> x;
    for (const Id argument : instruction.arguments) {
      if (argument == none) break;
      const std::optional<std::int64_t> value = (*this)(argument);
      if (!value) return std::nullopt;
      x.push_back(*value);
    }
    const bool is_index = instruction.number == never_overflows;
    switch (instruction.op) {
      case Op::add: return is_index ? std::optional(x[0] + x[1]) : std::nullopt;
      case Op::multiply: return is_index ? std::optional(x[0] * x[1]) : std::nullopt;
      case Op::divide: return x[0] / x[1];
      case Op::minimum: return std::min(x[0], x[1]);
      case Op::maximum: return std::max(x[0], x[1]);
      case Op::less: return x[0] < x[1] ? 1 : 0;
      case Op::select: return x[0] != 0 ? x[1] : x[2];
      default: return std::nullopt;
    }
  }

  const RoutineBuilder& b_;
  int lane_;
  std::map<Id, std::optional<std::int64_t>> known_;
};

}  // namespace

std::optional<LaneRuns> find_lane_runs(const RoutineBuilder& builder, const Index& index, int lanes) {
  LaneRuns found{index};
  std::erase_if(found.uniform.terms, [&](const auto& term) { return builder[term.first].varying; });
  const Index varying = index - found.uniform;
  for (int lane = 0; lane < lanes; ++lane) {
    LaneFolder fold(builder, lane);
    std::int64_t sum = 0;
    for (const auto& [id, coefficient] : varying.terms) {
      const std::optional<std::int64_t> value = fold(id);
      if (!value) return std::nullopt;
      sum += coefficient * *value;
    }
    if (lane == 0 || found.runs.back().start + found.runs.back().length != sum) found.runs.push_back({sum});
    ++found.runs.back().length;
  }
  return found;
}

}  // namespace wholestep::codegen
