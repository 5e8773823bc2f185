#pragma once

#include <cstddef>

#include "tests/cuda/stand_in/context.h"
#include "tests/cuda/stand_in/library.h"

/// The driver's functions, with the parameters that cuda.h gives them. Each throws a Refusal in place of a status.
/// A device address is a pointer here and a 64-bit integer there, which are passed alike.
namespace wholestep::stand_in::calls {

void require_initialised();
void require_current_context();

void initialise(unsigned flags);
void get_driver_version(int* version);
void get_error_name(Status status, const char** name);
void get_error_description(Status status, const char** description);

void count_devices(int* count);
void get_device(int* device, int ordinal);
void get_device_name(char* name, int capacity, int device);
void get_device_attribute(int* value, int attribute, int device);
void get_device_memory(std::size_t* bytes, int device);
void retain_primary_context(Context** handle, int device);
void set_current_context(Context* handle);

void get_memory_use(std::size_t* free, std::size_t* total);
void allocate(std::byte** address, std::size_t bytes);
void deallocate(std::byte* address);
void copy_to_device(std::byte* target, const std::byte* source, std::size_t bytes, Stream* stream);
void copy_to_host(std::byte* target, const std::byte* source, std::size_t bytes, Stream* stream);
void copy_on_device(std::byte* target, const std::byte* source, std::size_t bytes, Stream* stream);
void fill(std::byte* target, unsigned char value, std::size_t bytes, Stream* stream);
/// Not one of the driver's. The libraries' calls take host memory, so they are not to be captured.
void enqueue(Stream* stream, const LibraryWork* work);

void create_stream(Stream** stream, unsigned flags);
void destroy_stream(Stream* stream);
void synchronise_stream(Stream* stream);

void load_module(Module** module, const char* image);
void unload_module(Module* module);
void get_kernel(Kernel** kernel, Module* module, const char* name);
void set_kernel_attribute(Kernel* kernel, int attribute, int value);
void launch_kernel(Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream* stream, void** arguments,
                   void** extra);

void begin_capture(Stream* stream, CaptureMode mode);
void end_capture(Stream* stream, Graph** graph);
void instantiate_graph(Graph** executable, Graph* graph, unsigned long long flags);
void launch_graph(Graph* executable, Stream* stream);
void destroy_graph(Graph* graph);
void destroy_executable_graph(Graph* executable);

void create_event(Event** event, unsigned flags);
void record_event(Event* event, Stream* stream);
void get_elapsed_time(float* milliseconds, Event* start, Event* end);
void destroy_event(Event* event);

}  // namespace wholestep::stand_in::calls
