# The instrumented builds that `./dev sanitize` tests.

set(WHOLESTEP_SANITIZER "" CACHE STRING "address, which also checks for undefined behaviour, or thread")

if(WHOLESTEP_SANITIZER STREQUAL address)
  set(sanitizer_flags -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # An index past a vector's size but inside its capacity, or an empty optional, touches no poisoned memory.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(WHOLESTEP_SANITIZER STREQUAL thread)
  set(sanitizer_flags -fsanitize=thread)
elseif(WHOLESTEP_SANITIZER)
  message(FATAL_ERROR "WHOLESTEP_SANITIZER is '${WHOLESTEP_SANITIZER}', but may be address or thread.")
endif()

if(WHOLESTEP_SANITIZER)
  # Instrumented code compiles faster with -Og than with -O0 or -O1.
  add_compile_options(${sanitizer_flags} -Og -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizer_flags})
endif()
