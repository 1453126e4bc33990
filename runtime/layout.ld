/* The kernel maps a file's pages 64 KiB at a time. With the constants and the code that every process
   runs at the front, a process that asks for nothing with a rule takes one such fault. */
SECTIONS {
  .front : {
    *entry.cpp.o(.text .text.*) *memory.cpp.o(.text .text.*) *system_call.cpp.o(.text .text.*)
    *dtv.cpp.o(.text .text.*) *(.text.*gpuaudit*find_start* .text.*gpuaudit*keep_start*)
    *(.text.*gpuaudit5Start* .text.*gpuaudit*append* .text.*claim_process* .text.*hide_relaunch*)
    *(.text.*prepare_python* .text.*looks_like_python* .text.*is_python_name*)
    *(.text.*answer_request* .text.*answer_candidate* .text.*note_loaded* .text.*is_glibc_library*)
    *(.text.*is_hook* .text.*reserve_static_tls* .text.*gpuaudit5Split* .text._ZNKSt17basic_string_view*)
    *elf.cpp.o(.text .text.*) *(.text.*gpuaudit5after*)
    *(.rodata .rodata.*)
  }
} INSERT BEFORE .text;
