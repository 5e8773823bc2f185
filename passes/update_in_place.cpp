#include "passes/update_in_place.h"

#include <algorithm>

#include "passes/access.h"

namespace wholestep::passes {
namespace {

using namespace ir;

bool contains(const std::vector<int>& buffers, int buffer) {
  return std::ranges::find(buffers, buffer) != buffers.end();
}

/// The reads of a group, less the one that is only nominal: an update finds its first operand already in its output.
std::vector<Read> real_reads(const Group& group) {
  std::vector<Read> reads = reads_of(group);
  if (group.kind != Group::Kind::update) return reads;
  const Value whole = group.graph.node(group.graph.results[0]).operands[0];
  if (use_counts(group.graph)[whole.node] == 1) {
    std::erase_if(reads, [&](const Read& read) { return group.graph.parameters[read.parameter] == whole; });
  }
  return reads;
}

int stage_that_writes(const Group& group, int buffer) {
  const Value result = group.graph.results[std::ranges::find(group.outputs, buffer) - group.outputs.begin()];
  const auto writes = [&](const Stage& stage) { return std::ranges::find(stage.roots, result) != stage.roots.end(); };
  return static_cast<int>(std::ranges::find_if(group.stages, writes) - group.stages.begin());
}

/// Whether the group is done with each element of `read` by the time that any tile writes that element of `written`.
/// This relies on a loop body making all its loads before any store.
bool can_overwrite(const Group& group, int read, int written) {
  const int stage = stage_that_writes(group, written);
  const Axes own_line = group.kind == Group::Kind::lines ? axis_bit(group.shape, group.axis) : 0;
  return std::ranges::all_of(real_reads(group), [&](const Read& each) {
    if (group.inputs[each.parameter] != read) return true;
    if (each.stage < stage) return (each.moved & ~own_line) == 0;
    return each.stage == stage && each.moved == 0;
  });
}

class Coalescer {
 public:
  Coalescer(Plan& plan, Block& block, int depth) : plan_(plan), block_(block), depth_(depth) {}

  void run() {
    for (Step& step : block_) {
      for (Block& inner : step.blocks) Coalescer(plan_, inner, depth_ + 1).run();
    }
    for (const Step& step : block_) {
      if (is_copy(step)) try_to_merge(step);
    }
    std::erase_if(block_, [&](const Step& step) { return is_copy(step) && group(step).inputs == group(step).outputs; });
  }

 private:
  [[nodiscard]] const Group& group(const Step& step) const { return plan_.groups[step.operand]; }
  [[nodiscard]] bool is_copy(const Step& step) const {
    return step.kind == Step::Kind::launch && group(step).is_copy();
  }

  [[nodiscard]] bool is_local(int buffer) const {
    return plan_.buffers[buffer].place.home == Place::Home::arena && plan_.buffers[buffer].depth == depth_;
  }

  void try_to_merge(const Step& copy) {
    int gone = group(copy).inputs[0];
    int kept = group(copy).outputs[0];
    if (!is_local(gone)) std::swap(gone, kept);
    if (gone == kept || !is_local(gone)) return;
    // Arguments are read-only. A loop keeps its state in the arena, where the layout is ours to choose.
    const Place::Home home = plan_.buffers[kept].place.home;
    if (home == Place::Home::argument || (home == Place::Home::result && is_used_by_control(gone))) return;
    if (!clobbers(gone, kept) && !clobbers(kept, gone)) rename(gone, kept);
  }

  [[nodiscard]] bool is_used_by_control(int buffer) const {
    return std::ranges::any_of(block_, [&](const Step& step) {
      return step.kind != Step::Kind::launch && contains(buffers_touched(plan_, step), buffer);
    });
  }

  [[nodiscard]] bool writes(const Step& step, int buffer) const {
    if (step.kind == Step::Kind::launch) return contains(group(step).outputs, buffer);
    return std::ranges::any_of(step.blocks, [&](const Block& block) {
      return std::ranges::any_of(block, [&](const Step& inner) { return writes(inner, buffer); });
    });
  }

  /// Whether, if the two shared memory, a write to `written` could destroy something still needed from `other`.
  [[nodiscard]] bool clobbers(int written, int other) const {
    bool needed_later = !is_local(other);
    for (auto step = block_.rbegin(); step != block_.rend(); ++step) {
      if (step->kind != Step::Kind::launch) {
        needed_later = needed_later || contains(buffers_touched(plan_, *step), other);
        if (needed_later && writes(*step, written)) return true;
        continue;
      }
      const Group& launch = group(*step);
      const bool copies_other = launch.is_copy() && launch.inputs[0] == other;
      if (contains(launch.outputs, written) && !copies_other &&
          (needed_later || contains(launch.outputs, other) || !can_overwrite(launch, other, written))) {
        return true;
      }
      if (contains(launch.outputs, other)) needed_later = launch.kind == Group::Kind::update;
      needed_later = needed_later || reads(launch, other);
    }
    return false;
  }

  [[nodiscard]] static bool reads(const Group& launch, int buffer) {
    if (!contains(launch.inputs, buffer)) return false;
    return launch.kind != Group::Kind::update || std::ranges::any_of(real_reads(launch), [&](const Read& read) {
             return launch.inputs[read.parameter] == buffer;
           });
  }

  void rename(int from, int to) {
    for_each_step(block_, [&](Step& step) {
      if (step.kind == Step::Kind::launch) {
        std::ranges::replace(plan_.groups[step.operand].inputs, from, to);
        std::ranges::replace(plan_.groups[step.operand].outputs, from, to);
      } else if (step.operand == from) {
        step.operand = to;
      }
    });
  }

  Plan& plan_;
  Block& block_;
  int depth_;
};

}  // namespace

void update_in_place(Plan& plan) { Coalescer(plan, plan.body, 0).run(); }

}  // namespace wholestep::passes
