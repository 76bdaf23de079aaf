cmake_minimum_required(VERSION 3.25)
project(edgekit LANGUAGES CXX)

# Under pip, tools/build_backend.py sets the first two.
option(EDGEKIT_CUDA "Build the CUDA kernels" OFF)
set(EDGEKIT_WHY_NO_CUDA "EDGEKIT_CUDA was OFF" CACHE STRING "What `edgekit info` says otherwise")
option(EDGEKIT_NVCC_STRICT "Report registers, and fail on spills and on warnings" OFF)
option(EDGEKIT_HOST_TEST "For tests: run the CUDA source on the host, under sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # It would mix the instruction sets' code.
include_directories(csrc)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wno-psabi;-Wno-unknown-pragmas;-fno-math-errno>")
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:-Wno-bitwise-instead-of-logical>")
if(EDGEKIT_HOST_TEST)
  add_compile_definitions(EDGEKIT_HOST_TEST)
  add_compile_options(-O1 -g1 -fno-strict-aliasing -fsanitize=address,alignment -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,alignment)
endif()

if(EDGEKIT_CUDA AND NOT EDGEKIT_HOST_TEST)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# A kernel's folder needs no entry here. Its `cpu.cpp` is compiled for each instruction set, its
# `.cu` files for the GPU, and its other sources once.
file(GLOB vector_sources CONFIGURE_DEPENDS csrc/*/cpu.cpp)
file(GLOB cuda_sources CONFIGURE_DEPENDS csrc/*/*.cu)
file(GLOB plain_sources CONFIGURE_DEPENDS csrc/*/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS csrc/*/binding.cpp)
list(REMOVE_ITEM plain_sources ${vector_sources})
pybind11_add_module(_edgekit NO_EXTRAS csrc/module.cpp ${plain_sources})
set_source_files_properties(${bindings} csrc/module.cpp PROPERTIES COMPILE_OPTIONS -O1)
set(build "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# On macOS a second copy of the OpenMP runtime beside torch's aborts the process.
if(NOT APPLE)
  include(CheckLibraryExists)
  check_library_exists(gomp GOMP_parallel "" HAS_GOMP)
endif()
if(HAS_GOMP)
  target_link_libraries(_edgekit PRIVATE gomp)
  set_source_files_properties(csrc/common/threads.cpp PROPERTIES
    COMPILE_DEFINITIONS EDGEKIT_WITH_THREADS)
  string(APPEND build ", OpenMP")
else()
  string(APPEND build ", one thread")
endif()

function(add_instruction_set name lanes)
  add_library(${name} OBJECT ${vector_sources})
  target_compile_definitions(${name} PRIVATE EDGEKIT_ISA=${name} EDGEKIT_LANES=${lanes})
  target_compile_options(${name} PRIVATE -ffp-contract=fast -fno-trapping-math ${ARGN})
  target_link_libraries(_edgekit PRIVATE ${name})
endfunction()

add_instruction_set(baseline 4)
if(EDGEKIT_HOST_TEST)
  add_instruction_set(avx512 16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  # The generic tuning splits unaligned vectors in two, for processors that have no AVX2.
  add_instruction_set(avx2 8 -mavx2 -mfma -mtune=haswell)
  add_instruction_set(avx512 16 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_instruction_set(dotprod 4 -march=armv8.2-a+dotprod)
endif()

if(EDGEKIT_HOST_TEST)
  set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
  target_sources(_edgekit PRIVATE ${cuda_sources})
  target_include_directories(_edgekit PRIVATE tests/host)
  target_compile_definitions(_edgekit PRIVATE EDGEKIT_WITH_CUDA)
  string(APPEND build ", CUDA on the host")
  set(EDGEKIT_WHY_NO_CUDA "")
elseif(EDGEKIT_CUDA)
  add_library(cuda_kernels OBJECT ${cuda_sources})
  # Correct rounding of the last bit costs NMS a branch and several instructions at each of these.
  target_compile_options(cuda_kernels PRIVATE --prec-div=false --prec-sqrt=false)
  if(EDGEKIT_NVCC_STRICT)
    target_compile_options(cuda_kernels PRIVATE
      --Werror=all-warnings -Xptxas=-v,--warn-on-spills,--warn-on-local-memory-usage)
  endif()
  target_sources(_edgekit PRIVATE $<TARGET_OBJECTS:cuda_kernels>)
  target_compile_definitions(_edgekit PRIVATE EDGEKIT_WITH_CUDA)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  string(APPEND build ", CUDA ${CMAKE_CUDA_COMPILER_VERSION} for ${architectures}")
  set(EDGEKIT_WHY_NO_CUDA "")
else()
  string(APPEND build ", no CUDA")
endif()

file(CONFIGURE OUTPUT about/build.h CONTENT [[
constexpr const char* kBuild = R"(@build@)";
constexpr const char* kWhyNoCuda = R"(@EDGEKIT_WHY_NO_CUDA@)";
]] @ONLY)
set_source_files_properties(csrc/common/binding.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/about)
install(TARGETS _edgekit LIBRARY DESTINATION .)
