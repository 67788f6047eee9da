// Our side of NVTX's injection interface.
#pragma once

namespace ctrace::injection {

// Fills in the function tables of one library's copy of NVTX. Returns NVTX's success or failure.
using GetNvtxTable = const void* (*)(unsigned table);
int attach_to_nvtx(GetNvtxTable get_table);

// Without the wrapper: names this library to the copies of NVTX that have not been used yet.
void offer_nvtx_handler();

}  // namespace ctrace::injection
