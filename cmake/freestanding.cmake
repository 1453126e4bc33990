# libgpuaudit.so and libgpuaudit_shim.so. Neither has a DT_NEEDED: it would be resolved through the
# very search path that they are there to correct, and would tie them to one glibc.

function(use_freestanding target)
  target_link_libraries(${target} PRIVATE freestanding engine)
  compile_by_folder(${target})
  target_precompile_headers(${target} REUSE_FROM engine)
  set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "" POSITION_INDEPENDENT_CODE OFF)
endfunction()

# Without noseparate-code and norelro, ld.so makes three more mappings in every process.
set(FREESTANDING_LINK_OPTIONS -nostdlib
    LINKER:-z,noexecstack,-z,noseparate-code,-z,norelro,--gc-sections,--hash-style=gnu
    LINKER:-T,${PROJECT_SOURCE_DIR}/runtime/layout.ld)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/freestanding/*.cpp)
add_library(runtime OBJECT ${runtime_sources})
target_link_libraries(runtime PRIVATE freestanding)
target_compile_options(runtime PRIVATE -fno-builtin
                       $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

file(GLOB shared_sources CONFIGURE_DEPENDS runtime/*.cpp)
add_library(start OBJECT ${shared_sources})
use_freestanding(start)

function(add_freestanding_library target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  set(exports ${PROJECT_SOURCE_DIR}/${folder}/exports.map)
  add_library(${target} MODULE ${sources} $<TARGET_OBJECTS:start> $<TARGET_OBJECTS:runtime>)
  use_freestanding(${target})
  target_link_options(${target} PRIVATE ${FREESTANDING_LINK_OPTIONS} LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${exports};${PROJECT_SOURCE_DIR}/runtime/layout.ld")
endfunction()

add_freestanding_library(gpuaudit_module audit)
set_target_properties(gpuaudit_module PROPERTIES OUTPUT_NAME gpuaudit)
# audit/glibc_faults/plain_binding.cpp needs the module to have a lazy PLT.
target_link_options(gpuaudit_module PRIVATE LINKER:-z,defs,-z,lazy)
target_compile_options(gpuaudit_module PRIVATE -fplt)

add_freestanding_library(gpuaudit_shim shim)
target_link_options(gpuaudit_shim PRIVATE LINKER:-z,now,-z,initfirst)

configure_file(link/libcuda.so link/libcuda.so COPYONLY)
# For a driver that lies beside the C library; see policy/launch/launch.h.
foreach(directory /usr/lib /usr/lib64 /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  file(CONFIGURE OUTPUT link${directory}/driver/libcuda.so CONTENT "INPUT(${directory}/libcuda.so.1)\n")
endforeach()
