#include "codegen/lower.h"

#include <algorithm>
#include <cmath>

#include "codegen/groups/groups.h"
#include "ir/check.h"
#include "ir/cost.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

int lower_group(const GroupContext& context) {
  switch (context.group.kind) {
    case Group::Kind::lines: return lower_lines(context);
    case Group::Kind::product: return lower_product(context);
    case Group::Kind::reduce: return lower_reduce(context);
    case Group::Kind::line_sweep: return lower_line_sweep(context);
    case Group::Kind::wavefront: return lower_wavefront(context);
    case Group::Kind::map:
    case Group::Kind::update: return lower_map(context);
    case Group::Kind::library: break;
  }
  internal_error("a library call has no routine");
}

std::int64_t flops_of(const Group& group) {
  double flops = 0;
  for (const Node& node : group.graph.nodes) flops += ir::flops_of(group.graph, node);
  return std::llround(flops);
}

/// Each buffer is counted once for reading and once for writing. Of one that is far larger than the loop, as when a
/// row is taken from a table, only as much as the loop can reach.
std::int64_t bytes_of(const Plan& plan, const Group& group) {
  std::int64_t reach = element_count(group.shape);
  for (const Node& node : group.graph.nodes) {
    if (node.op != Op::matmul && node.op != Op::planar_fft && group.kind != Group::Kind::library) continue;
    reach = std::max(reach, node.type().size());
    for (const Value operand : node.operands) reach = std::max(reach, group.graph.type(operand).size());
  }
  std::int64_t bytes = 0;
  for (const std::vector<int>* buffers : {&group.inputs, &group.outputs}) {
    for (const int buffer : *buffers) {
      const Type& type = plan.buffers[buffer].type;
      bytes += std::min(type.size(), reach) * static_cast<std::int64_t>(itemsize(type.dtype));
    }
  }
  return bytes;
}

}  // namespace

Lowered lower(const Plan& plan, const Machine& machine) {
  Schedule schedule{.arguments = plan.arguments,
                    .results = plan.results,
                    .tapes = plan.tapes,
                    .body = plan.body,
                    .arena_bytes = plan.arena_bytes};
  for (const Buffer& buffer : plan.buffers) schedule.buffers.push_back(buffer.place);

  ModuleBuilder builder;
  for_each_step(schedule.body, [&](Step& step) {
    if (step.kind != Step::Kind::launch) return;
    const Group& group = plan.groups[step.operand];
    step.operand = static_cast<int>(schedule.launches.size());
    Launch& launch = schedule.launches.emplace_back(
        Launch{.name = group.name, .written = group.outputs, .bytes = bytes_of(plan, group), .flops = flops_of(group)});
    if (group.kind == Group::Kind::library) return describe_library_call(group, launch);
    const GroupMemory memory(plan, group);
    launch.kernel = lower_group({builder, machine, group, memory});
    launch.buffers = memory.buffers();
  });

  Module module = std::move(builder).finish();
  schedule.kernel_count = static_cast<int>(module.kernels.size());
  for (Launch& launch : schedule.launches) {
    if (launch.calls_library()) continue;
    const Kernel& kernel = module.kernels[launch.kernel];
    launch.tiles = element_count(kernel.grid);
    schedule.scratch_bytes = std::max(schedule.scratch_bytes, kernel.scratch_bytes);
  }
  return {std::move(module), std::move(schedule)};
}

}  // namespace wholestep::codegen
