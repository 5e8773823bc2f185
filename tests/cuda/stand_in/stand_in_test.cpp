#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "tests/cuda/stand_in/test_device.h"

namespace wholestep::testing {
namespace {

// From cuda.h.
enum Status {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  no_device = 100,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  not_ready = 600,
  illegal_address = 700,
  launch_failed = 719,
  capture_unsupported = 900,
  capture_invalidated = 901,
};

constexpr const char* cooperating = R"(
extern __shared__ __align__(16) char shared_memory[];

template <class Value>
static __device__ __forceinline__ Value warp_sum(Value value) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffffu, value, distance);
  return value;
}

extern "C" __global__ void __launch_bounds__(64) sum(double* __restrict__ array) {
  const int i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  array[i] = warp_sum(array[i]) + warp_sum(0.5f) + warp_sum(-1) + warp_sum(1LL << 32);
}

extern "C" __global__ void __launch_bounds__(64) reverse(double* array, int with_barrier) {
  double* staged = reinterpret_cast<double*>(shared_memory);
  staged[threadIdx.x] = array[threadIdx.x];
  if (with_barrier) __syncthreads();
  array[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void __launch_bounds__(64) diverge(double* array, int shuffle) {
  if (threadIdx.x < 16) {
    if (shuffle) warp_sum(1); else __syncthreads();
  }
  __syncthreads();
}
)";

constexpr const char* independent = R"(
struct Change { char unused; long long offset; double amount; };
struct Huge { char bytes[32760]; };

extern "C" __global__ void __launch_bounds__(1024) add(double* array, Change change) {
  array[change.offset + blockIdx.x * blockDim.x + threadIdx.x] += change.amount;
}
extern "C" __global__ void __launch_bounds__(1024) store(double* array, int index) { array[index] = 1; }
extern "C" __global__ void __launch_bounds__(1024) idle(double* array) {}
extern "C" __global__ void __launch_bounds__(128) narrow(double* array) {}
extern "C" __global__ void __launch_bounds__(32) huge(double* array, Huge huge) {}
extern "C" __global__ void __launch_bounds__(1) arithmetic(double* array) {
  const double near_one = array[1] + 0x1p-30;
  array[0] = near_one * near_one - (1 + 0x1p-29);
  array[1] = fma(near_one, near_one, -(1 + 0x1p-29));
  array[2] = sin(static_cast<float>(array[2]));
  array[3] = hypot(array[3], array[4]) * __int_as_float(0x40000000) * __longlong_as_double(0x4000000000000000LL);
}
)";

struct Change {
  char unused;
  long long offset;
  double amount;
};

TEST_CASE("a shuffle sums each warp of consecutive threads") {
  TestDevice device(cooperating);
  REQUIRE(device.run("sum", {.block = {8, 4, 2}}) == success);
  const std::vector sums = device.read();
  const double constants = 32 * (0.5 - 1 + 0x1p32);
  CHECK(std::count(&sums[0], &sums[32], 496 + constants) == 32);
  CHECK(std::count(&sums[32], &sums[64], 1520 + constants) == 32);
}

TEST_CASE("a reversal in shared memory is right with its barrier and wrong without") {
  TestDevice device(cooperating);
  const Shape shape{.block = {64, 1, 1}, .shared_bytes = 64 * sizeof(double)};
  std::vector expected = device.read();
  std::reverse(expected.begin(), expected.begin() + 64);
  REQUIRE(device.run("reverse", shape, 1) == success);
  CHECK(device.read() == expected);
  REQUIRE(device.run("reverse", shape, 0) == success);
  CHECK(std::ranges::count_if(device.read(), [](double value) { return std::isnan(value); }) == 32);
}

TEST_CASE("a barrier or shuffle that only some threads reach fails") {
  TestDevice device(cooperating);
  CHECK(device.run("diverge", {.block = {64, 1, 1}}, 0) == launch_failed);
  CHECK(device.run("diverge", {.block = {64, 1, 1}}, 1) == launch_failed);
  CHECK(device.run("sum", {.block = {48, 1, 1}}) == launch_failed);
}

TEST_CASE("an access outside shared or device memory fails") {
  CHECK(TestDevice(cooperating).run("reverse", {.block = {64, 1, 1}, .shared_bytes = 496}, 1) == illegal_address);
  TestDevice device(independent);
  for (const int index : {-1000, -1, 100, 1000}) CHECK(device.run("store", {}, index) == illegal_address);
  CHECK(device.run("store", {}, 99) == success);
}

TEST_CASE("arithmetic rounds as written") {
  TestDevice device(independent);
  REQUIRE(device.run("arithmetic", {}) == success);
  const std::vector results = device.read();
  CHECK(results[0] == 0);
  CHECK(results[1] == 0x1p-60);
  CHECK(results[2] == std::sin(2.0F));
  CHECK(results[3] == 20);
}

TEST_CASE("launches keep to the documented limits") {
  TestDevice device(independent);
  CHECK(device.run("idle", {.block = {4, 4, 64}, .shared_bytes = 48 << 10}) == success);
  CHECK(device.launch("idle", {.block = {33, 32, 1}}) == invalid_value);
  CHECK(device.launch("idle", {.block = {1, 1, 65}}) == invalid_value);
  CHECK(device.launch("idle", {.grid = {1, 65536, 1}}) == invalid_value);
  CHECK(device.launch("idle", {.grid = {0, 1, 1}}) == invalid_value);
  CHECK(device.launch("narrow", {.block = {129, 1, 1}}) == invalid_value);
  CHECK(device.launch("huge", {}, std::array<char, 32760>{}) == invalid_value);
}

TEST_CASE("shared memory beyond 48 KiB needs an opt-in") {
  TestDevice device(independent);
  CHECK(device.launch("idle", {.shared_bytes = (48 << 10) + 1}) == invalid_value);
  CHECK(driver("cuFuncSetAttribute", device.kernel("idle"), 8, (227 << 10) + 1) == invalid_value);
  CHECK(driver("cuFuncSetAttribute", device.kernel("idle"), 8, 227 << 10) == success);
  CHECK(device.run("idle", {.shared_bytes = 227 << 10}) == success);
}

TEST_CASE("device memory starts as NaN and is out of the host's reach") {
  TestDevice device(independent);
  REQUIRE(driver("cuMemAlloc", &device.array, TestDevice::bytes) == success);
  CHECK(std::isnan(device.read()[0]));
  // A system call reports the fault that a plain read would die of.
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  CHECK(write(ends[1], device.array, 1) == -1);
  for (const int end : ends) close(end);
}

TEST_CASE("allocations and copies are checked") {
  TestDevice device(independent);
  std::vector<double> host(TestDevice::count);
  double* other = nullptr;
  CHECK(driver("cuMemAlloc", &other, std::size_t{0}) == invalid_value);
  CHECK(driver("cuMemAlloc", &other, std::size_t{5} << 30) == out_of_memory);
  CHECK(driver("cuMemcpyDtoHAsync", host.data(), device.array + 1, TestDevice::bytes, device.stream) == invalid_value);
  CHECK(driver("cuMemFree", device.array) == success);
  CHECK(driver("cuMemFree", device.array) == invalid_value);
  std::thread([&] { CHECK(driver("cuMemAlloc", &other, std::size_t{8}) == invalid_context); }).join();
}

TEST_CASE("copies and event times arrive only after a synchronise") {
  TestDevice device(independent);
  void* event = nullptr;
  double value = -1;
  float milliseconds = -1;
  REQUIRE(driver("cuEventCreate", &event, 0U) == success);
  REQUIRE(driver("cuEventRecord", event, device.stream) == success);
  REQUIRE(driver("cuMemcpyDtoHAsync", &value, device.array + 7, sizeof value, device.stream) == success);
  CHECK(value == -1);
  CHECK(driver("cuEventElapsedTime", &milliseconds, event, event) == not_ready);
  REQUIRE(driver("cuStreamSynchronize", device.stream) == success);
  CHECK(value == 7);
  CHECK(driver("cuEventElapsedTime", &milliseconds, event, event) == success);
}

TEST_CASE("a graph replays the arguments that it captured") {
  TestDevice device(independent);
  void* graph = nullptr;
  void* executable = nullptr;
  REQUIRE(driver("cuStreamBeginCapture", device.stream, 0) == success);
  REQUIRE(device.launch("add", {.grid = {3, 1, 1}, .block = {10, 1, 1}}, Change{.offset = 5, .amount = 100}) ==
          success);
  REQUIRE(driver("cuStreamEndCapture", device.stream, &graph) == success);
  REQUIRE(driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL) == success);
  REQUIRE(driver("cuGraphDestroy", graph) == success);
  const auto replays = [] { return call_export<long long>(DRIVER, "stand_in_count", "cuGraphLaunch"); };
  const long long before = replays();
  for (int replay = 0; replay < 2; ++replay) REQUIRE(driver("cuGraphLaunch", executable, device.stream) == success);
  CHECK(replays() == before + 2);
  const std::vector values = device.read();
  CHECK(values[34] == 234);
  CHECK(values[35] == 35);
}

TEST_CASE("waiting or allocating spoils a capture") {
  TestDevice device(independent);
  void* result = nullptr;
  REQUIRE(driver("cuStreamBeginCapture", device.stream, 1) == success);
  SUBCASE("waiting") { CHECK(driver("cuStreamSynchronize", device.stream) == capture_unsupported); }
  SUBCASE("allocating") { CHECK(driver("cuMemAlloc", &result, std::size_t{8}) == capture_unsupported); }
  CHECK(driver("cuStreamEndCapture", device.stream, &result) == capture_invalidated);
}

TEST_CASE("other architectures and other versions of a function are refused") {
  TestDevice device(independent);
  CHECK(compile_cubin(independent, "sm_70").empty());
  CHECK(driver("cuModuleLoadData", &device.module, compile_cubin(independent, "sm_80").data()) == no_binary_for_gpu);
  CHECK(driver_function("cuMemAlloc", 3020) != nullptr);
  CHECK(driver_function("cuMemAlloc", 2000) == nullptr);
  CHECK(driver_function("cuEventElapsedTime", 12080) == nullptr);
}

TEST_CASE("the environment describes the machine") {
  setenv("STAND_IN_DEVICES", "0", 1);
  CHECK(driver("cuInit", 0U) == no_device);
  unsetenv("STAND_IN_DEVICES");
  setenv("STAND_IN_CAPABILITY", "86", 1);
  CHECK(driver("cuInit", 0U) == success);
  unsetenv("STAND_IN_CAPABILITY");
  int shared_bytes = 0;
  CHECK(driver("cuDeviceGetAttribute", &shared_bytes, 97, 0) == success);
  CHECK(shared_bytes == 99 << 10);
}

}  // namespace
}  // namespace wholestep::testing
