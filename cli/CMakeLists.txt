require_header(CLI11_HEADERS CLI/CLI.hpp libcli11-dev cli11)
require_header(JSON_HEADERS nlohmann/json.hpp nlohmann-json3-dev nlohmann_json)
require_header(LIBELF_HEADERS gelf.h libelf-dev elfutils)
require_library(LIBELF_ARCHIVE libelf.a libelf-dev elfutils)
require_library(ZLIB_ARCHIVE libz.a zlib1g-dev zlib-static)
add_library(static_libelf INTERFACE)
target_include_directories(static_libelf SYSTEM INTERFACE ${LIBELF_HEADERS})
target_link_libraries(static_libelf INTERFACE ${LIBELF_ARCHIVE} ${ZLIB_ARCHIVE})
# Newer builds of libelf use it.
find_library(ZSTD_ARCHIVE libzstd.a)
if(ZSTD_ARCHIVE)
  target_link_libraries(static_libelf INTERFACE ${ZSTD_ARCHIVE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpuaudit ${sources})
compile_by_folder(gpuaudit)
# It alone includes CLI11, which is slow to compile.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The command spends its time in the engine and in libelf, and compiles twice as fast this way.
target_compile_options(gpuaudit PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(gpuaudit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(gpuaudit SYSTEM PRIVATE ${CLI11_HEADERS} ${JSON_HEADERS})
target_compile_definitions(gpuaudit PRIVATE GPUAUDIT_VERSION="${PROJECT_VERSION}")
target_precompile_headers(gpuaudit PRIVATE ${PROJECT_SOURCE_DIR}/policy/base/text.h)
target_link_libraries(gpuaudit PRIVATE hosted_engine engine static_libelf)
# Static, so that it runs in any container and in the broken environments that it is asked about.
target_link_options(gpuaudit PRIVATE -static LINKER:--gc-sections)
add_dependencies(gpuaudit gpuaudit_module gpuaudit_shim)
configure_file(${PROJECT_SOURCE_DIR}/scripts/gpuaudit-entrypoint ${PROJECT_BINARY_DIR} COPYONLY)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pth_hook.py)
file(READ pth_hook.py hook_text)
file(CONFIGURE OUTPUT ${LINKED_HEADERS}/pth_hook.inc CONTENT "R\"hook(@hook_text@)hook\"\n" @ONLY)
