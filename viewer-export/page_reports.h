// Findings, advice and the reports' tables, as the page's script reads them.
#pragma once

#include "recording/describe.h"
#include "viewer-export/export.h"

namespace ctrace {

Json page_reports(const Export& what);

}  // namespace ctrace
