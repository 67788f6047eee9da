-- docs/tables.md describes these. Columns are only ever added, at the end.

-- Under the names that Nsight Systems uses.
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE META_DATA_EXPORT (name TEXT, value TEXT);
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs INTEGER);
CREATE TABLE ANALYSIS_DETAILS (duration INTEGER, startTime INTEGER, stopTime INTEGER);
CREATE TABLE TARGET_INFO_GPU (
  id INTEGER PRIMARY KEY, name TEXT, smCount INTEGER, computeMajor INTEGER, computeMinor INTEGER);
CREATE TABLE PROCESSES (
  globalPid INTEGER PRIMARY KEY, pid INTEGER, name TEXT,
  host TEXT, rank INTEGER, engine TEXT, command TEXT, file TEXT);
CREATE TABLE ThreadNames (nameId INTEGER, priority INTEGER, globalTid INTEGER);
CREATE TABLE ENUM_CUDA_MEMCPY_OPER (id INTEGER PRIMARY KEY, name TEXT, label TEXT);
CREATE TABLE ENUM_CUDA_MEM_KIND (id INTEGER PRIMARY KEY, name TEXT, label TEXT);

CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
  start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, streamId INTEGER, correlationId INTEGER,
  globalPid INTEGER, graphNodeId INTEGER, graphId INTEGER, graphExecId INTEGER, originId INTEGER, labelId INTEGER,
  demangledName INTEGER, shortName INTEGER, mangledName INTEGER, registersPerThread INTEGER,
  gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER, blockY INTEGER, blockZ INTEGER,
  staticSharedMemory INTEGER, dynamicSharedMemory INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
  start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, streamId INTEGER, correlationId INTEGER,
  globalPid INTEGER, graphNodeId INTEGER, graphId INTEGER, graphExecId INTEGER, originId INTEGER, labelId INTEGER,
  bytes INTEGER, copyKind INTEGER, srcKind INTEGER, dstKind INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET (
  start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, streamId INTEGER, correlationId INTEGER,
  globalPid INTEGER, graphNodeId INTEGER, graphId INTEGER, graphExecId INTEGER, originId INTEGER, labelId INTEGER,
  bytes INTEGER, memKind INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (
  start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, streamId INTEGER, correlationId INTEGER,
  globalPid INTEGER, graphId INTEGER, graphExecId INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (
  start INTEGER, end INTEGER, eventClass INTEGER, globalTid INTEGER, correlationId INTEGER, nameId INTEGER,
  returnValue INTEGER);
CREATE TABLE NVTX_EVENTS (
  start INTEGER, end INTEGER, eventType INTEGER, text TEXT, textId INTEGER, globalTid INTEGER, domainId INTEGER);

INSERT INTO ENUM_CUDA_MEMCPY_OPER VALUES
  (0, 'CUDA_MEMCPY_KIND_UNKNOWN', 'Unknown'),
  (1, 'CUDA_MEMCPY_KIND_HTOD', 'Host-to-Device'),
  (2, 'CUDA_MEMCPY_KIND_DTOH', 'Device-to-Host'),
  (3, 'CUDA_MEMCPY_KIND_HTOA', 'Host-to-Array'),
  (4, 'CUDA_MEMCPY_KIND_ATOH', 'Array-to-Host'),
  (5, 'CUDA_MEMCPY_KIND_ATOA', 'Array-to-Array'),
  (6, 'CUDA_MEMCPY_KIND_ATOD', 'Array-to-Device'),
  (7, 'CUDA_MEMCPY_KIND_DTOA', 'Device-to-Array'),
  (8, 'CUDA_MEMCPY_KIND_DTOD', 'Device-to-Device'),
  (9, 'CUDA_MEMCPY_KIND_HTOH', 'Host-to-Host'),
  (10, 'CUDA_MEMCPY_KIND_PTOP', 'Peer-to-Peer');
INSERT INTO ENUM_CUDA_MEM_KIND VALUES
  (0, 'CUDA_MEMOPR_MEMORY_KIND_PAGEABLE', 'Pageable'),
  (1, 'CUDA_MEMOPR_MEMORY_KIND_PINNED', 'Pinned'),
  (2, 'CUDA_MEMOPR_MEMORY_KIND_DEVICE', 'Device'),
  (3, 'CUDA_MEMOPR_MEMORY_KIND_ARRAY', 'Array'),
  (4, 'CUDA_MEMOPR_MEMORY_KIND_MANAGED', 'Managed'),
  (5, 'CUDA_MEMOPR_MEMORY_KIND_DEVICE_STATIC', 'Device Static'),
  (6, 'CUDA_MEMOPR_MEMORY_KIND_MANAGED_STATIC', 'Managed Static'),
  (7, 'CUDA_MEMOPR_MEMORY_KIND_UNKNOWN', 'Unknown');

-- Our own.
CREATE TABLE coverage (
  globalPid INTEGER PRIMARY KEY, complete INTEGER, launches INTEGER, samples INTEGER, eagerOperations INTEGER,
  untimedOperations INTEGER, missing TEXT);
CREATE TABLE graphs (
  globalPid INTEGER, graphId INTEGER, label TEXT, start INTEGER, end INTEGER, nodes INTEGER, originId INTEGER,
  parentNodeId INTEGER, clonedFromId INTEGER,
  PRIMARY KEY (globalPid, graphId)) WITHOUT ROWID;
CREATE TABLE captures (
  globalPid INTEGER, graphId INTEGER, start INTEGER, end INTEGER, nodes INTEGER, originId INTEGER, result INTEGER);
CREATE TABLE executables (
  globalPid INTEGER, graphExecId INTEGER, graphId INTEGER, start INTEGER, end INTEGER, nodes INTEGER,
  launches INTEGER, samples INTEGER, weight REAL,
  PRIMARY KEY (globalPid, graphExecId)) WITHOUT ROWID;
CREATE TABLE launches (
  globalPid INTEGER, correlationId INTEGER, graphExecId INTEGER, graphId INTEGER, start INTEGER, end INTEGER,
  timing TEXT, deviceId INTEGER, streamId INTEGER, result INTEGER, fromDevice INTEGER);
CREATE TABLE nodes (
  globalPid INTEGER, graphNodeId INTEGER, graphId INTEGER, node TEXT, type TEXT, name TEXT, originId INTEGER,
  gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER, blockY INTEGER, blockZ INTEGER,
  dynamicSharedMemory INTEGER,
  PRIMARY KEY (globalPid, graphNodeId)) WITHOUT ROWID;
CREATE TABLE edges (globalPid INTEGER, graphId INTEGER, fromNodeId INTEGER, toNodeId INTEGER, type TEXT);
CREATE TABLE arguments (
  globalPid INTEGER, graphNodeId INTEGER, position INTEGER, type TEXT, value TEXT, data BLOB,
  allocationOffset INTEGER, allocationBytes INTEGER, allocationOriginId INTEGER);
CREATE TABLE origins (
  globalPid INTEGER, originId INTEGER, file TEXT, line INTEGER, function TEXT, source TEXT, operation TEXT,
  moduleId INTEGER, phase TEXT, ranges TEXT, stack TEXT,
  PRIMARY KEY (globalPid, originId));
CREATE TABLE modules (
  globalPid INTEGER, moduleId INTEGER, parentId INTEGER, name TEXT, path TEXT, class TEXT,
  PRIMARY KEY (globalPid, moduleId)) WITHOUT ROWID;
CREATE TABLE steps (
  globalPid INTEGER, step INTEGER, start INTEGER, end INTEGER, warmUp INTEGER, kind TEXT, timeNs INTEGER,
  replayNs INTEGER, eagerNs INTEGER, collectivesNs INTEGER, idleNs INTEGER, launches INTEGER,
  eagerOperations INTEGER, sampled INTEGER);
CREATE TABLE counters (
  globalPid INTEGER, deviceId INTEGER, start INTEGER, end INTEGER, dramReadBytes INTEGER, dramWriteBytes INTEGER,
  smActive REAL, tensorActive REAL);
CREATE TABLE findings (
  globalPid INTEGER, id TEXT, severity TEXT, start INTEGER, count INTEGER, message TEXT, evidence TEXT, help TEXT,
  call TEXT, originId INTEGER);

-- All GPU time once, in the program's terms. Sampled replays are weighted to represent the unsampled ones.
CREATE VIEW work AS
WITH operations AS (
  SELECT 'kernel' AS kind, start, end, deviceId, streamId, correlationId, globalPid, graphNodeId, graphId,
         graphExecId, originId, labelId FROM CUPTI_ACTIVITY_KIND_KERNEL
  UNION ALL
  SELECT 'memcpy', start, end, deviceId, streamId, correlationId, globalPid, graphNodeId, graphId,
         graphExecId, originId, labelId FROM CUPTI_ACTIVITY_KIND_MEMCPY
  UNION ALL
  SELECT 'memset', start, end, deviceId, streamId, correlationId, globalPid, graphNodeId, graphId,
         graphExecId, originId, labelId FROM CUPTI_ACTIVITY_KIND_MEMSET
  UNION ALL
  SELECT 'graph', t.start, t.end, deviceId, streamId, correlationId, globalPid, NULL, t.graphId,
         graphExecId, NULL, NULL
  FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE t JOIN executables USING (globalPid, graphExecId) WHERE samples = 0)
SELECT w.globalPid, w.kind, coalesce(s.value, g.label) AS name, w.start, w.end,
       coalesce(e.weight, 1.0) AS weight, (w.end - w.start) * coalesce(e.weight, 1.0) AS weightedNs,
       m.path AS module, m.class, o.phase, o.file, o.line, g.label AS graph,
       w.deviceId, w.streamId, w.correlationId, w.graphNodeId, w.graphId, w.graphExecId, w.originId
FROM operations w
LEFT JOIN StringIds s ON s.id = w.labelId
LEFT JOIN executables e ON e.globalPid = w.globalPid AND e.graphExecId = w.graphExecId
LEFT JOIN graphs g ON g.globalPid = w.globalPid AND g.graphId = w.graphId
LEFT JOIN origins o ON o.globalPid = w.globalPid AND o.originId = w.originId
LEFT JOIN modules m ON m.globalPid = w.globalPid AND m.moduleId = o.moduleId;
