#include "runtime/cuda/gpu_executable.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "ir/check.h"
#include "runtime/cuda/card_array.h"
#include "runtime/cuda/unroll.h"

namespace wholestep::runtime::cuda {
namespace {

/// Enters the context, and returns this process's share of the memory that is free in it.
Memory prepare_card(const Image& image) {
  const Card& card = chosen_card();
  // A cubin runs on later cards of the same generation.
  const auto fits = [&](const ir::GpuKernel& kernel) { return kernel.shared_bytes <= card.shared_bytes; };
  if (card.capability / 10 != image.capability / 10 || card.capability < image.capability ||
      !std::ranges::all_of(image.gpu_kernels, fits)) {
    throw InputError(fmt::format("the program was compiled for sm_{}, which the card ({}) cannot run", image.capability,
                                 card.description()));
  }
  CardArray::free_spares();
  std::size_t free = 0;
  std::size_t total = 0;
  expect(driver().cuMemGetInfo(&free, &total), "report its memory");
  const std::int64_t share = static_cast<std::int64_t>(free) / ranks_on_card();
  return {share, share};
}

}  // namespace

GpuExecutable::Layout::Layout(const Image& image) {
  const auto take = [&](std::int64_t size) { return std::exchange(bytes, ir::round_up(bytes + size, 256)); };
  take(image.schedule.arena_bytes);
  for (const ir::Type& type : image.schedule.arguments) arguments.push_back(take(type.bytes()));
  for (const ir::Type& type : image.schedule.results) results.push_back(take(type.bytes()));
  slots = take(static_cast<std::int64_t>(image.schedule.tapes.size() * sizeof(Slots)));
  std::int64_t most = 0;
  for (const ir::GpuKernel& kernel : image.gpu_kernels) most = std::max(most, kernel.global_scratch_bytes);
  scratch = take(most);
}

GpuExecutable::GpuExecutable(const Image& image, const RunOptions& options) try
    : Executable(with_short_loops_unrolled(image.schedule), options, prepare_card(image)),
      shapes_(image.gpu_kernels),
      layout_(image),
      memory_(layout_.bytes),
      tape_memory_(schedule_.tapes.size()),
      stream_(create("make a stream", driver().cuStreamCreate, driver().cuStreamDestroy, non_blocking_stream)),
      dense_(schedule_.launches, stream_.get()),
      known_(schedule_.buffers.size()),
      fixed_arguments_(options.fixed_arguments) {
  load(image);
  for (const ir::Launch& launch : schedule_.launches) parameters_.push_back(parameters_of(launch));
  // A graph has no place for events between its kernels.
  if (profile_) {
    timer_.emplace(*profile_, stream_.get());
  } else {
    capture(schedule_.body);
  }
} catch (const InputError&) {
  throw;
} catch (const Error& error) {
  // Nothing has run, so the program may yet go to another device.
  throw DeviceError(error.what());
}

GpuExecutable::~GpuExecutable() {
  try {
    enter_context();
    synchronise();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a run has reported it, or the driver is shutting down.
  }
}

void GpuExecutable::load(const Image& image) {
  for (const std::string& cubin : image.objects) {
    modules_.push_back(create("load code", driver().cuModuleLoadData, driver().cuModuleUnload, cubin.data()));
  }
  const auto find = [&](int module, const std::string& name) {
    Handle function = nullptr;
    expect(driver().cuModuleGetFunction(&function, modules_.at(module).get(), name.c_str()), "find a kernel");
    return function;
  };
  for (const ir::GpuKernel& shape : shapes_) {
    kernels_.push_back(find(shape.object, ir::kernel_symbol(static_cast<int>(kernels_.size()))));
    expect(driver().cuFuncSetAttribute(kernels_.back(), dynamic_shared_bytes_attribute, shape.shared_bytes),
           "reserve shared memory");
  }
  if (!schedule_.tapes.empty()) set_slots_ = find(0, "set_slots");
}

void GpuExecutable::capture(const ir::Block& block) {
  const auto capture_piece = [&](std::span<const ir::Step> launches) {
    if (launches.size() == 1) return;
    expect(driver().cuStreamBeginCapture(stream_.get(), thread_local_capture), "begin a graph");
    for (const ir::Step& step : launches) launch(step.operand);
    const auto end = [&](Handle* graph) { return driver().cuStreamEndCapture(stream_.get(), graph); };
    const Owned graph = create("end a graph", end, driver().cuGraphDestroy);
    graphs_.emplace(launches.data(), create("build a graph", driver().cuGraphInstantiateWithFlags,
                                            driver().cuGraphExecDestroy, graph.get(), 0ULL));
  };
  const auto capture_run = [&](std::span<const ir::Step> rest) {
    for (; !rest.empty(); rest = rest.subspan(first_piece(rest).size())) capture_piece(first_piece(rest));
  };
  for_each_run(block, capture_run, [&](const ir::Step& step) {
    for (const ir::Block& inner : step.blocks) capture(inner);
  });
}

void GpuExecutable::run(std::span<const void* const> arguments, std::span<void* const> results, const OnCard& on_card) {
  enter_context();
  std::ranges::fill(known_, std::nullopt);
  const Driver& cuda = driver();
  for (std::size_t i = 0; i < arguments.size() - (has_run_ ? fixed_arguments_ : 0); ++i) {
    const std::int64_t bytes = schedule_.arguments[i].bytes();
    const Address place = memory_.address() + layout_.arguments[i];
    if (bytes == 0) continue;
    expect(on_card.contains(arguments[i])
               ? cuda.cuMemcpyDtoDAsync(place, std::bit_cast<Address>(arguments[i]), bytes, stream_.get())
               : cuda.cuMemcpyHtoDAsync(place, arguments[i], bytes, stream_.get()),
           "take an argument");
  }
  try {
    walk(schedule_.body);
  } catch (...) {
    // The caller may now let go of an argument that has yet to be copied.
    cuda.cuStreamSynchronize(stream_.get());
    throw;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::int64_t bytes = schedule_.results[i].bytes();
    const Address place = memory_.address() + layout_.results[i];
    if (bytes == 0) continue;
    expect(on_card.contains(results[i])
               ? cuda.cuMemcpyDtoDAsync(std::bit_cast<Address>(results[i]), place, bytes, stream_.get())
               : cuda.cuMemcpyDtoHAsync(results[i], place, bytes, stream_.get()),
           "return a result");
  }
  synchronise();
  if (timer_) timer_->collect();
  has_run_ = true;
}

std::span<const ir::Step> GpuExecutable::first_piece(std::span<const ir::Step> launches) const {
  const auto calls_library = [&](const ir::Step& step) { return schedule_.launches[step.operand].calls_library(); };
  return launches.first(std::max<std::size_t>(1, std::ranges::find_if(launches, calls_library) - launches.begin()));
}

void GpuExecutable::launch(std::span<const ir::Step> launches) {
  for (; !launches.empty(); launches = launches.subspan(first_piece(launches).size()))
    launch_piece(first_piece(launches));
}

void GpuExecutable::launch_piece(std::span<const ir::Step> launches) {
  const auto graph = graphs_.find(launches.data());
  if (graph != graphs_.end()) expect(driver().cuGraphLaunch(graph->second.get(), stream_.get()), "launch a graph");
  for (const ir::Step& step : launches) {
    for (const int buffer : schedule_.launches[step.operand].written) known_[buffer].reset();
    if (graph != graphs_.end()) continue;
    if (timer_) timer_->begin(step.operand);
    launch(step.operand);
    if (timer_) timer_->end();
  }
}

void GpuExecutable::launch(int number) {
  const ir::Launch& launch = schedule_.launches[number];
  if (launch.calls_library()) {
    std::array<Address, 4> buffers{};
    std::ranges::transform(launch.buffers, buffers.begin(), [&](int buffer) { return present_address(buffer); });
    return dense_.start(launch.call, buffers);
  }
  const int kernel = launch.kernel;
  const ir::GpuKernel& shape = shapes_[kernel];
  void* parameters = parameters_[number].data();
  expect(driver().cuLaunchKernel(kernels_[kernel], shape.blocks, 1, 1, shape.lanes, shape.workers,
                                 shape.tiles_per_block, shape.shared_bytes, stream_.get(), &parameters, nullptr),
         "launch a kernel");
}

void GpuExecutable::synchronise() const { expect(driver().cuStreamSynchronize(stream_.get()), "run a kernel"); }

std::int64_t GpuExecutable::read(int buffer, std::size_t bytes) {
  if (known_[buffer]) return *known_[buffer];
  std::int64_t value = 0;
  expect(driver().cuMemcpyDtoHAsync(&value, present_address(buffer), bytes, stream_.get()),
         "return a count or predicate");
  synchronise();
  if (schedule_.buffers[buffer].home != ir::Place::Home::tape) known_[buffer] = value;
  return value;
}

std::span<const double> GpuExecutable::read_numbers(int buffer, std::int64_t count) {
  numbers_.resize(count);
  expect(driver().cuMemcpyDtoHAsync(numbers_.data(), present_address(buffer), count * sizeof(double), stream_.get()),
         "return the outcome of a solve");
  synchronise();
  return numbers_;
}

void GpuExecutable::grow_tape(int tape, std::int64_t bytes) {
  std::unique_ptr<DeviceMemory>& memory = tape_memory_[tape].memory;
  if (memory) synchronise();
  memory.reset();
  CardArray::free_spares();
  memory = std::make_unique<DeviceMemory>(bytes);
}

// By a kernel, since a copy from the host's stack might wait for the stream.
void GpuExecutable::point_tape(int tape, const Slots& slots) {
  tape_memory_[tape].slots = slots;
  const Address start = tape_memory_[tape].memory->address();
  std::array values{slot_cell(tape, 0), start + slots[0], start + slots[1], start + slots[2]};
  std::array<void*, 4> parameters{values.data(), &values[1], &values[2], &values[3]};
  expect(driver().cuLaunchKernel(set_slots_, 1, 1, 1, 1, 1, 1, 0, stream_.get(), parameters.data(), nullptr),
         "launch a kernel");
}

void GpuExecutable::start_messages(const ir::Step& exchange) {
  const bool staged = !communicator_->reaches_gpu_memory();
  const auto bytes_of = [](const std::vector<ir::Message>& messages) {
    return std::transform_reduce(messages.begin(), messages.end(), std::size_t{0}, std::plus(),
                                 std::mem_fn(&ir::Message::bytes));
  };
  if (staged) {
    // What the last exchange brought may still be on its way from there to the card.
    synchronise();
    staging_.resize(std::max(staging_.size(), bytes_of(exchange.received) + bytes_of(exchange.sent)));
    std::byte* place = staging_.data() + bytes_of(exchange.received);
    for (const auto& [buffer, peer, bytes] : exchange.sent) {
      expect(driver().cuMemcpyDtoHAsync(place, present_address(buffer), bytes, stream_.get()), "hand over a halo");
      place += bytes;
    }
  }
  synchronise();
  std::byte* next = staging_.data();
  const auto place_of = [&](const ir::Message& message) -> void* {
    return staged ? std::exchange(next, next + message.bytes) : std::bit_cast<void*>(present_address(message.buffer));
  };
  for (const ir::Message& message : exchange.received)
    communicator_->receive(message.peer, place_of(message), message.bytes);
  for (const ir::Message& message : exchange.sent) communicator_->send(message.peer, place_of(message), message.bytes);
}

void GpuExecutable::take_messages(const ir::Step& exchange) {
  const std::byte* place = staging_.data();
  for (const auto& [buffer, peer, bytes] : exchange.received) {
    known_[buffer].reset();
    if (communicator_->reaches_gpu_memory()) continue;
    expect(driver().cuMemcpyHtoDAsync(present_address(buffer), place, bytes, stream_.get()), "take a halo");
    place += bytes;
  }
}

std::pair<int, int> GpuExecutable::tape_slot(int buffer) const {
  for (int tape = 0; tape < schedule_.tapes.size(); ++tape) {
    if (const int slot = slot_of(schedule_.tapes[tape], buffer); slot >= 0) return {tape, slot};
  }
  ir::internal_error("a buffer is on no tape");
}

Address GpuExecutable::fixed_address(const ir::Place& place) const {
  using Home = ir::Place::Home;
  if (place.home == Home::tape) return place.position;
  if (place.home == Home::arena) return memory_.address() + place.position;
  return memory_.address() + (place.home == Home::argument ? layout_.arguments : layout_.results)[place.position];
}

Address GpuExecutable::present_address(int buffer) const {
  const ir::Place& place = schedule_.buffers[buffer];
  if (place.home != ir::Place::Home::tape) return fixed_address(place);
  const auto [tape, slot] = tape_slot(buffer);
  return tape_memory_[tape].memory->address() + tape_memory_[tape].slots.at(slot) + place.position;
}

Address GpuExecutable::slot_cell(int tape, int slot) const {
  return memory_.address() + layout_.slots + tape * sizeof(Slots) + slot * sizeof(Address);
}

std::vector<Address> GpuExecutable::parameters_of(const ir::Launch& launch) const {
  std::vector<Address> words{memory_.address() + layout_.scratch};
  for (const int buffer : launch.buffers) {
    const ir::Place& place = schedule_.buffers[buffer];
    words.push_back(fixed_address(place));
    words.push_back(0);
    if (place.home != ir::Place::Home::tape) continue;
    const auto [tape, slot] = tape_slot(buffer);
    words.back() = slot_cell(tape, slot);
  }
  return words;
}

}  // namespace wholestep::runtime::cuda
