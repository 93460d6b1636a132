/* Every built-in event. schema.h explains the notation; names are those that TraceEvent shows. */
#include "protocol/nettrace/schema.h"

#define CLR "ClrInstanceID:u16"
#define BULK "Index:u32 Count:u32 " CLR " Values[Count]:{ "
#define SAMPLED_OBJECT                                                                             \
  "Address:ptr TypeID:ptr ObjectCountForTypeSample:u32 TotalSizeForTypeSample:u64 " CLR
#define WORKERS "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 " CLR
#define OVERLAPPED "NativeOverlapped:ptr Overlapped:ptr "
#define THREAD "ManagedThreadID:u64 AppDomainID:u64 "
#define NEW_THREAD THREAD "Flags:u32 ManagedThreadIndex:u32 OSThreadID:u32 " CLR
#define HANDLER "EntryEIP:u64 MethodID:u64 MethodName:str " CLR
#define METHOD_NAMES "MethodNamespace:str MethodName:str MethodSignature:str "
#define METHOD_CODE                                                                                \
  "MethodID:u64 ModuleID:u64 MethodStartAddress:u64 MethodSize:u32 MethodToken:u32 "               \
  "MethodFlags:u32 "
#define METHOD METHOD_CODE "| " CLR " | ReJITID:u64"
#define METHOD_VERBOSE METHOD_CODE METHOD_NAMES "| " CLR " | ReJITID:u64"
#define NAMES_OF(role) role "Namespace:str " role "Name:str " role "NameSignature:str "
#define INLINING NAMES_OF("MethodBeingCompiled") NAMES_OF("Inliner") NAMES_OF("Inlinee")
#define TAIL_CALL                                                                                  \
  NAMES_OF("MethodBeingCompiled") NAMES_OF("Caller") NAMES_OF("Callee") "TailPrefix:bool "
#define INSTRUMENTATION CLR " MethodFlags:u32 DataSize:u32 MethodID:u64 "
#define IL_MAP                                                                                     \
  "MethodID:u64 ReJITID:u64 MethodExtent:u8 CountOfMapEntries:u16 "                                \
  "ILOffsets[CountOfMapEntries]:i32 NativeOffsets[CountOfMapEntries]:u32 " CLR                     \
  " | ILVersionID:u64"
#define MODULE_PATHS "ModuleFlags:u32 Reserved1:u32 ModuleILPath:str ModuleNativePath:str "
#define DOMAIN_MODULE "ModuleID:u64 AssemblyID:u64 AppDomainID:u64 " MODULE_PATHS "| " CLR
#define MODULE                                                                                     \
  "ModuleID:u64 AssemblyID:u64 " MODULE_PATHS "| " CLR " | ManagedPdbSignature:guid "              \
  "ManagedPdbAge:u32 ManagedPdbBuildPath:str NativePdbSignature:guid NativePdbAge:u32 "            \
  "NativePdbBuildPath:str | NativeBuildID:str"
#define ASSEMBLY                                                                                   \
  "AssemblyID:u64 AppDomainID:u64 BindingID:u64 AssemblyFlags:u32 "                                \
  "FullyQualifiedAssemblyName:str " CLR
#define APP_DOMAIN "AppDomainID:u64 AppDomainFlags:u32 AppDomainName:str | AppDomainIndex:u32 " CLR
#define ASSEMBLY_REQUEST                                                                           \
  CLR " AssemblyName:str AssemblyPath:str RequestingAssembly:str AssemblyLoadContext:str "         \
      "RequestingAssemblyLoadContext:str"
#define ASSEMBLY_RESULT "ResultAssemblyName:str ResultAssemblyPath:str"
#define RUNTIME                                                                                    \
  CLR " Sku:u16 BclMajorVersion:u16 BclMinorVersion:u16 BclBuildNumber:u16 BclQfeNumber:u16 "      \
      "VMMajorVersion:u16 VMMinorVersion:u16 VMBuildNumber:u16 VMQfeNumber:u16 StartupFlags:u32 "  \
      "StartupMode:u8 CommandLine:str ComObjectGuid:guid RuntimeDllPath:str"
#define CHECKPOINT CLR " Name:str Timestamp:u64"

const ds__schema ds__schemas[] = {
    /* Collections */
    {DS_EVENT_GC_START, 1, "GC/Start",
     "Count:u32 Depth:u32 Reason:u32 Type:u32 " CLR " | ClientSequenceNumber:u64"},
    {DS_EVENT_GC_STOP, 1, "GC/Stop", "Count:u32 Depth:u32 " CLR},
    {DS_EVENT_GC_TRIGGERED, 0, "GC/Triggered", "Reason:u32 " CLR},
    {DS_EVENT_GC_SUSPEND_EE_START, 1, "GC/SuspendEEStart", "Reason:u32 Count:u32 " CLR},
    {DS_EVENT_GC_SUSPEND_EE_STOP, 0, "GC/SuspendEEStop", "| " CLR},
    {DS_EVENT_GC_RESTART_EE_START, 0, "GC/RestartEEStart", "| " CLR},
    {DS_EVENT_GC_RESTART_EE_STOP, 0, "GC/RestartEEStop", "| " CLR},
    {DS_EVENT_GC_HEAP_STATS, 0, "GC/HeapStats",
     "GenerationSize0:u64 TotalPromotedSize0:u64 GenerationSize1:u64 TotalPromotedSize1:u64 "
     "GenerationSize2:u64 TotalPromotedSize2:u64 GenerationSize3:u64 TotalPromotedSize3:u64 "
     "FinalizationPromotedSize:u64 FinalizationPromotedCount:u64 PinnedObjectCount:u32 "
     "SinkBlockCount:u32 GCHandleCount:u32 | " CLR " | GenerationSize4:u64 TotalPromotedSize4:u64"},
    {DS_EVENT_GC_PER_HEAP_HISTORY, 3, "GC/PerHeapHistory",
     CLR " FreeListAllocated:ptr FreeListRejected:ptr EndOfSegAllocated:ptr CondemnedAllocated:ptr "
         "PinnedAllocated:ptr PinnedAllocatedAdvance:ptr RunningFreeListEfficiency:u32 "
         "CondemnReasons0:u32 CondemnReasons1:u32 CompactMechanisms:u32 ExpandMechanisms:u32 "
         "HeapIndex:u32 ExtraGen0Commit:ptr Count:u32 Values[Count]:{ SizeBefore:ptr "
         "FreeListSpaceBefore:ptr FreeObjSpaceBefore:ptr SizeAfter:ptr FreeListSpaceAfter:ptr "
         "FreeObjSpaceAfter:ptr In:ptr PinnedSurv:ptr NonePinnedSurv:ptr Budget:ptr }"},
    {DS_EVENT_GC_GLOBAL_HEAP_HISTORY, 0, "GC/GlobalHeapHistory",
     "FinalYoungestDesired:u64 NumHeaps:i32 CondemnedGeneration:u32 Gen0ReductionCount:u32 "
     "Reason:u32 GlobalMechanisms:u32 | " CLR " | PauseMode:u32 MemoryPressure:u32 | "
     "CondemnReasons0:u32 CondemnReasons1:u32 | Count:u32 Times[Count]:u32"},
    {DS_EVENT_GC_MARK_WITH_TYPE, 0, "GC/MarkWithType", "HeapNum:u32 " CLR " Type:u32 Promoted:u64"},
    {DS_EVENT_GC_JOIN, 0, "GC/Join", "Heap:u32 JoinTime:u32 JoinType:u32 | " CLR " | ID:u32"},
    {DS_EVENT_GC_CREATE_SEGMENT, 0, "GC/CreateSegment", "Address:u64 Size:u64 Type:u32 | " CLR},
    {DS_EVENT_GC_FREE_SEGMENT, 0, "GC/FreeSegment", "Address:u64 | " CLR},
    {DS_EVENT_GC_CREATE_CONCURRENT_THREAD, 0, "GC/CreateConcurrentThread", "| " CLR},
    {DS_EVENT_GC_TERMINATE_CONCURRENT_THREAD, 0, "GC/TerminateConcurrentThread", "| " CLR},
    {DS_EVENT_GC_FINALIZERS_START, 0, "GC/FinalizersStart", "| " CLR},
    {DS_EVENT_GC_FINALIZERS_STOP, 0, "GC/FinalizersStop", "Count:u32 | " CLR},
    {DS_EVENT_GC_FINALIZE_OBJECT, 0, "GC/FinalizeObject", "TypeID:ptr ObjectID:ptr " CLR},
    {DS_EVENT_GC_INCREASE_MEMORY_PRESSURE, 0, "GC/IncreaseMemoryPressure",
     "BytesAllocated:u64 " CLR},
    {DS_EVENT_GC_DECREASE_MEMORY_PRESSURE, 0, "GC/DecreaseMemoryPressure", "BytesFreed:u64 " CLR},
    {DS_EVENT_GC_FIT_BUCKET_INFO, 0, "GC/FitBucketInfo",
     CLR " BucketKind:u16 TotalSize:u64 Count:u16 Values[Count]:{ Index:u16 Padding:u16 Count:u32 "
         "Size:ptr }"},
    {DS_EVENT_GC_DYNAMIC, 0, "GC/DynamicEvent", "Name:str DataSize:u32 Data[DataSize]:u8 " CLR},

    /* Allocation and handles */
    {DS_EVENT_GC_ALLOCATION_TICK, 0, "GC/AllocationTick",
     "AllocationAmount:u32 AllocationKind:u32 | " CLR " | AllocationAmount64:u64 TypeID:ptr "
     "TypeName:str HeapIndex:u32 | Address:ptr | ObjectSize:u64"},
    {DS_EVENT_GC_ALLOCATION_SAMPLED, 0, "AllocationSampling",
     "AllocationKind:u32 " CLR " TypeID:ptr TypeName:str Address:ptr ObjectSize:u64 "
     "SampledByteOffset:u64"},
    {DS_EVENT_GC_SAMPLED_ALLOCATION_HIGH, 0, "GC/SampledObjectAllocation", SAMPLED_OBJECT},
    {DS_EVENT_GC_SAMPLED_ALLOCATION_LOW, 0, "GC/SampledObjectAllocation", SAMPLED_OBJECT},
    {DS_EVENT_GC_SET_HANDLE, 0, "GC/SetGCHandle",
     "HandleID:ptr ObjectID:ptr Kind:u32 Generation:u32 AppDomainID:u64 " CLR},
    {DS_EVENT_GC_DESTROY_HANDLE, 0, "GC/DestroyGCHandle", "HandleID:ptr " CLR},
    {DS_EVENT_GC_PIN_OBJECT, 0, "GC/PinObjectAtGCTime",
     "HandleID:ptr ObjectID:ptr ObjectSize:u64 TypeName:str " CLR},

    /* The heap walk */
    {DS_EVENT_TYPE_BULK_TYPE, 0, "Type/BulkType",
     "Count:u32 " CLR " Values[Count]:{ TypeID:u64 ModuleID:u64 TypeNameID:u32 Flags:u32 "
     "CorElementType:u8 TypeName:str TypeParameterCount:u32 "
     "TypeParameters[TypeParameterCount]:u64 }"},
    {DS_EVENT_GC_BULK_NODE, 0, "GC/BulkNode",
     BULK "Address:ptr Size:u64 TypeID:u64 EdgeCount:u64 }"},
    {DS_EVENT_GC_BULK_EDGE, 0, "GC/BulkEdge", BULK "Target:ptr ReferencingField:u32 }"},
    {DS_EVENT_GC_BULK_ROOT_EDGE, 0, "GC/BulkRootEdge",
     BULK "RootedNodeAddress:ptr GCRootKind:u8 GCRootFlag:u32 GCRootID:ptr }"},
    {DS_EVENT_GC_BULK_ROOT_WEAK_TABLE_EDGE, 0, "GC/BulkRootConditionalWeakTableElementEdge",
     BULK "GCKeyNodeID:ptr GCValueNodeID:ptr GCRootID:ptr }"},
    {DS_EVENT_GC_BULK_ROOT_STATIC_VAR, 0, "GC/BulkRootStaticVar",
     "Count:u32 AppDomainID:u64 " CLR " Values[Count]:{ GCRootID:u64 ObjectID:u64 TypeID:u64 "
     "Flags:u32 FieldName:str }"},
    {DS_EVENT_GC_BULK_SURVIVING_RANGES, 0, "GC/BulkSurvivingObjectRanges",
     BULK "RangeBase:ptr RangeLength:u64 }"},
    {DS_EVENT_GC_BULK_MOVED_RANGES, 0, "GC/BulkMovedObjectRanges",
     BULK "OldRangeBase:ptr NewRangeBase:ptr RangeLength:u64 }"},
    {DS_EVENT_GC_GENERATION_RANGE, 0, "GC/GenerationRange",
     "Generation:u8 RangeStart:ptr RangeUsedLength:u64 RangeReservedLength:u64 " CLR},

    /* Threads and the pool */
    {DS_EVENT_THREAD_CREATING, 0, "Thread/Creating", "ID:ptr " CLR},
    {DS_EVENT_THREAD_RUNNING, 0, "Thread/Running", "ID:ptr " CLR},
    {DS_EVENT_THREAD_CREATED, 0, "AppDomainResourceManagement/ThreadCreated", NEW_THREAD},
    {DS_EVENT_THREAD_TERMINATED, 0, "AppDomainResourceManagement/ThreadTerminated", THREAD CLR},
    {DS_EVENT_THREAD_DOMAIN_ENTER, 0, "AppDomainResourceManagement/DomainEnter", THREAD CLR},
    {DS_EVENT_POOL_WORKER_START, 0, "ThreadPoolWorkerThread/Start", WORKERS},
    {DS_EVENT_POOL_WORKER_STOP, 0, "ThreadPoolWorkerThread/Stop", WORKERS},
    {DS_EVENT_POOL_WORKER_WAIT, 0, "ThreadPoolWorkerThread/Wait", WORKERS},
    {DS_EVENT_POOL_ADJUSTMENT_SAMPLE, 0, "ThreadPoolWorkerThreadAdjustment/Sample",
     "Throughput:f64 " CLR},
    {DS_EVENT_POOL_ADJUSTMENT, 0, "ThreadPoolWorkerThreadAdjustment/Adjustment",
     "AverageThroughput:f64 NewWorkerThreadCount:u32 Reason:u32 " CLR},
    {DS_EVENT_POOL_ADJUSTMENT_STATS, 0, "ThreadPoolWorkerThreadAdjustment/Stats",
     "Duration:f64 Throughput:f64 ThreadWave:f64 ThroughputWave:f64 ThroughputErrorEstimate:f64 "
     "AverageThroughputErrorEstimate:f64 ThroughputRatio:f64 Confidence:f64 NewControlSetting:f64 "
     "NewThreadWaveMagnitude:u16 " CLR},
    {DS_EVENT_POOL_MIN_MAX_THREADS, 0, "ThreadPoolMinMaxThreads",
     "MinWorkerThreads:u16 MaxWorkerThreads:u16 MinIOCompletionThreads:u16 "
     "MaxIOCompletionThreads:u16 " CLR},
    {DS_EVENT_POOL_WORKING_THREAD_COUNT, 0, "ThreadPoolWorkingThreadCount/Start", "Count:u32 " CLR},
    {DS_EVENT_POOL_ENQUEUE, 0, "ThreadPool/Enqueue", "WorkID:ptr " CLR},
    {DS_EVENT_POOL_DEQUEUE, 0, "ThreadPool/Dequeue", "WorkID:ptr " CLR},
    {DS_EVENT_POOL_IO_ENQUEUE, 0, "ThreadPool/IOEnqueue", OVERLAPPED "MultiDequeues:bool " CLR},
    {DS_EVENT_POOL_IO_DEQUEUE, 0, "ThreadPool/IODequeue", OVERLAPPED CLR},
    {DS_EVENT_POOL_IO_PACK, 0, "ThreadPool/IOPack", OVERLAPPED CLR},
    {DS_EVENT_YIELD_PROCESSOR_MEASUREMENT, 0, "YieldProcessorMeasurement",
     CLR " NsPerYield:f64 EstablishedNsPerYield:f64"},

    /* Locks and waits */
    {DS_EVENT_CONTENTION_START, 0, "Contention/Start",
     "| ContentionFlags:u8 " CLR " | LockID:ptr AssociatedObjectID:ptr LockOwnerThreadID:u64"},
    {DS_EVENT_CONTENTION_STOP, 0, "Contention/Stop", "ContentionFlags:u8 " CLR " | DurationNs:f64"},
    {DS_EVENT_CONTENTION_LOCK_CREATED, 0, "Contention/LockCreated",
     "LockID:ptr AssociatedObjectID:ptr " CLR},
    {DS_EVENT_WAIT_HANDLE_START, 0, "WaitHandleWait/Start",
     "WaitSource:u8 AssociatedObjectID:ptr " CLR},
    {DS_EVENT_WAIT_HANDLE_STOP, 0, "WaitHandleWait/Stop", CLR},

    /* Exceptions */
    {DS_EVENT_EXCEPTION_START, 0, "Exception/Start",
     "| ExceptionType:str ExceptionMessage:str? ExceptionEIP:ptr ExceptionHRESULT:u32 "
     "ExceptionFlags:u16 " CLR},
    {DS_EVENT_EXCEPTION_STOP, 0, "Exception/Stop", ""},
    {DS_EVENT_EXCEPTION_CATCH_START, 0, "ExceptionCatch/Start", HANDLER},
    {DS_EVENT_EXCEPTION_CATCH_STOP, 0, "ExceptionCatch/Stop", ""},
    {DS_EVENT_EXCEPTION_FINALLY_START, 0, "ExceptionFinally/Start", HANDLER},
    {DS_EVENT_EXCEPTION_FINALLY_STOP, 0, "ExceptionFinally/Stop", ""},
    {DS_EVENT_EXCEPTION_FILTER_START, 0, "ExceptionFilter/Start", HANDLER},
    {DS_EVENT_EXCEPTION_FILTER_STOP, 0, "ExceptionFilter/Stop", ""},

    /* Methods and the JIT */
    {DS_EVENT_METHOD_LOAD, 0, "Method/Load", METHOD},
    {DS_EVENT_METHOD_UNLOAD, 0, "Method/Unload", METHOD},
    {DS_EVENT_METHOD_LOAD_VERBOSE, 0, "Method/LoadVerbose", METHOD_VERBOSE},
    {DS_EVENT_METHOD_UNLOAD_VERBOSE, 0, "Method/UnloadVerbose", METHOD_VERBOSE},
    {DS_EVENT_METHOD_JITTING_STARTED, 0, "Method/JittingStarted",
     "MethodID:u64 ModuleID:u64 MethodToken:u32 MethodILSize:u32 " METHOD_NAMES "| " CLR},
    {DS_EVENT_METHOD_JIT_MEMORY_ALLOCATED, 0, "Method/MemoryAllocatedForJitCode",
     "MethodID:u64 ModuleID:u64 JitHotCodeRequestSize:u64 JitRODataRequestSize:u64 "
     "AllocatedSizeForJitCode:u64 JitAllocFlag:u32 " CLR},
    {DS_EVENT_METHOD_DETAILS, 0, "Method/MethodDetails",
     "MethodID:u64 TypeID:u64 MethodToken:u32 TypeParameterCount:u32 LoaderModuleID:u64 "
     "TypeParameters[TypeParameterCount]:u64"},
    {DS_EVENT_METHOD_IL_TO_NATIVE_MAP, 0, "Method/ILToNativeMap", IL_MAP},
    {DS_EVENT_METHOD_R2R_ENTRY_POINT, 0, "Method/R2RGetEntryPoint",
     "MethodID:u64 " METHOD_NAMES "EntryPoint:u64 " CLR},
    {DS_EVENT_METHOD_R2R_ENTRY_POINT_START, 0, "Method/R2RGetEntryPointStart", "MethodID:u64 " CLR},
    {DS_EVENT_METHOD_INLINING_SUCCEEDED, 0, "Method/InliningSucceeded", INLINING CLR},
    {DS_EVENT_METHOD_INLINING_FAILED, 0, "Method/InliningFailed",
     INLINING "FailAlways:bool FailReason:str " CLR},
    {DS_EVENT_METHOD_TAIL_CALL_SUCCEEDED, 0, "Method/TailCallSucceeded",
     TAIL_CALL "TailCallType:u32 " CLR},
    {DS_EVENT_METHOD_TAIL_CALL_FAILED, 0, "Method/TailCallFailed", TAIL_CALL "FailReason:str " CLR},
    {DS_EVENT_JIT_INSTRUMENTATION, 0, "JitInstrumentationData/InstrumentationData",
     INSTRUMENTATION "Data[DataSize]:u8"},
    {DS_EVENT_JIT_INSTRUMENTATION_VERBOSE, 0, "JitInstrumentationDataVerbose/InstrumentationData",
     INSTRUMENTATION "ModuleID:u64 MethodToken:u32 " METHOD_NAMES "Data[DataSize]:u8"},
    {DS_EVENT_IL_STUB_GENERATED, 0, "ILStub/StubGenerated",
     CLR " ModuleID:u64 StubMethodID:u64 StubFlags:u32 ManagedInteropMethodToken:u32 "
         "ManagedInteropMethodNamespace:str ManagedInteropMethodName:str "
         "ManagedInteropMethodSignature:str NativeMethodSignature:str StubMethodSignature:str "
         "StubMethodILCode:str"},
    {DS_EVENT_TIERING_SETTINGS, 0, "TieredCompilation/Settings", CLR " Flags:u32"},
    {DS_EVENT_TIERING_PAUSE, 0, "TieredCompilation/Pause", CLR},
    {DS_EVENT_TIERING_RESUME, 0, "TieredCompilation/Resume", CLR " NewMethodCount:u32"},
    {DS_EVENT_TIERING_JIT_START, 0, "TieredCompilation/BackgroundJitStart",
     CLR " PendingMethodCount:u32"},
    {DS_EVENT_TIERING_JIT_STOP, 0, "TieredCompilation/BackgroundJitStop",
     CLR " PendingMethodCount:u32 JittedMethodCount:u32"},

    /* The loader */
    {DS_EVENT_RUNTIME_START, 0, "Runtime/Start", RUNTIME},
    {DS_EVENT_EXECUTION_CHECKPOINT, 0, "ExecutionCheckpoint/ExecutionCheckpoint", CHECKPOINT},
    {DS_EVENT_DOMAIN_MODULE_LOAD, 0, "Loader/DomainModuleLoad", DOMAIN_MODULE},
    {DS_EVENT_MODULE_LOAD, 0, "Loader/ModuleLoad", MODULE},
    {DS_EVENT_MODULE_UNLOAD, 0, "Loader/ModuleUnload", MODULE},
    {DS_EVENT_ASSEMBLY_LOAD, 1, "Loader/AssemblyLoad", ASSEMBLY},
    {DS_EVENT_ASSEMBLY_UNLOAD, 1, "Loader/AssemblyUnload", ASSEMBLY},
    {DS_EVENT_APP_DOMAIN_LOAD, 0, "Loader/AppDomainLoad", APP_DOMAIN},
    {DS_EVENT_APP_DOMAIN_UNLOAD, 0, "Loader/AppDomainUnload", APP_DOMAIN},
    {DS_EVENT_TYPE_LOAD_START, 0, "TypeLoad/Start", "TypeLoadStartID:u32 " CLR},
    {DS_EVENT_TYPE_LOAD_STOP, 0, "TypeLoad/Stop",
     "TypeLoadStartID:u32 " CLR " LoadLevel:u16 TypeID:u64 TypeName:str"},
    {DS_EVENT_ASSEMBLY_LOADER_START, 0, "AssemblyLoader/Start", ASSEMBLY_REQUEST},
    {DS_EVENT_ASSEMBLY_LOADER_STOP, 0, "AssemblyLoader/Stop",
     ASSEMBLY_REQUEST " Success:bool " ASSEMBLY_RESULT " Cached:bool"},
    {DS_EVENT_ASSEMBLY_RESOLUTION_ATTEMPTED, 0, "AssemblyLoader/ResolutionAttempted",
     CLR " AssemblyName:str Stage:u16 AssemblyLoadContext:str Result:u16 " ASSEMBLY_RESULT
         " ErrorMessage:str"},
    {DS_EVENT_ASSEMBLY_CONTEXT_HANDLER_INVOKED, 0,
     "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked",
     CLR " AssemblyName:str HandlerName:str AssemblyLoadContext:str " ASSEMBLY_RESULT},
    {DS_EVENT_ASSEMBLY_DOMAIN_HANDLER_INVOKED, 0,
     "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked",
     CLR " AssemblyName:str HandlerName:str " ASSEMBLY_RESULT},
    {DS_EVENT_ASSEMBLY_LOAD_FROM_HANDLER_INVOKED, 0,
     "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked",
     CLR " AssemblyName:str IsTrackedLoad:bool RequestingAssemblyPath:str "
         "ComputedRequestedAssemblyPath:str"},
    {DS_EVENT_ASSEMBLY_KNOWN_PATH_PROBED, 0, "AssemblyLoader/KnownPathProbed",
     CLR " FilePath:str Source:u16 Result:i32"},

    /* Rundown */
    {DS_EVENT_RUNDOWN_INIT, 0, "Method/DCStopInit", "| " CLR},
    {DS_EVENT_RUNDOWN_COMPLETE, 0, "Method/DCStopComplete", "| " CLR},
    {DS_EVENT_RUNDOWN_METHOD, 0, "Method/DCStop", METHOD},
    {DS_EVENT_RUNDOWN_METHOD_VERBOSE, 0, "Method/DCStopVerbose", METHOD_VERBOSE},
    {DS_EVENT_RUNDOWN_IL_TO_NATIVE_MAP, 0, "Method/ILToNativeMapDCStop", IL_MAP},
    {DS_EVENT_RUNDOWN_DOMAIN_MODULE, 0, "Loader/DomainModuleDCStop", DOMAIN_MODULE},
    {DS_EVENT_RUNDOWN_MODULE, 0, "Loader/ModuleDCStop", MODULE},
    {DS_EVENT_RUNDOWN_ASSEMBLY, 1, "Loader/AssemblyDCStop", ASSEMBLY},
    {DS_EVENT_RUNDOWN_APP_DOMAIN, 0, "Loader/AppDomainDCStop", APP_DOMAIN},
    {DS_EVENT_RUNDOWN_THREAD, 0, "Loader/ThreadDCStop", NEW_THREAD},
    {DS_EVENT_RUNDOWN_RUNTIME, 0, "Runtime/Start", RUNTIME},
    {DS_EVENT_RUNDOWN_TIERING_SETTINGS, 0, "TieredCompilationRundown/SettingsDCStart",
     CLR " Flags:u32"},
    {DS_EVENT_RUNDOWN_EXECUTION_CHECKPOINT, 0,
     "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", CHECKPOINT},
    {DS_EVENT_RUNDOWN_GC_SETTINGS, 0, "GC/SettingsRundown",
     "HardLimit:u64 LOHThreshold:u64 PhysicalMemoryConfig:u64 Gen0MinBudgetConfig:u64 "
     "Gen0MaxBudgetConfig:u64 HighMemPercentConfig:u32 BitSettings:u32 " CLR},

    /* EventPipe's own. A sample's type is 0 for an error, 1 for external and 2 for managed code. */
    {DS_EVENT_SAMPLE, 0, "Thread/Sample", "Type:u32"},
    {DS_EVENT_PROCESS_INFO, 0, "ProcessInfo",
     "CommandLine:str | OSInformation:str ArchInformation:str"},
};

const size_t ds__schema_count = DS__COUNT(ds__schemas);
