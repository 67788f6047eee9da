// The driver's own account of a graph, from its getters and from cuGraphDebugDotPrint.
#pragma once

#include <cuda.h>

// No getter gives a conditional node's parameters before CUDA 13.2, so the program tells them.
void remember_conditional(CUgraphNode node, const CUDA_CONDITIONAL_NODE_PARAMS& params);

// Prints "account JSON": {"dot": TEXT, "nodes": {HANDLE: {"params", "dependencies", "nested":
// [[HANDLE...]...]}}}
void print_account(CUgraph graph);
