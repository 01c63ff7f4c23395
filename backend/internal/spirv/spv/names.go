package spv

// The names in this file are those of Khronos's headers spirv.h, less their
// prefix, GLSL.std.450.h and OpenCL.std.h. A test holds every value to the headers.

// MagicNumber starts every module.
const MagicNumber = 0x07230203

// The opcodes.
const (
	OpUndef                      Op = 1
	OpName                       Op = 5
	OpExtension                  Op = 10
	OpExtInstImport              Op = 11
	OpExtInst                    Op = 12
	OpMemoryModel                Op = 14
	OpEntryPoint                 Op = 15
	OpExecutionMode              Op = 16
	OpCapability                 Op = 17
	OpTypeVoid                   Op = 19
	OpTypeBool                   Op = 20
	OpTypeInt                    Op = 21
	OpTypeFloat                  Op = 22
	OpTypeVector                 Op = 23
	OpTypeArray                  Op = 28
	OpTypeStruct                 Op = 30
	OpTypePointer                Op = 32
	OpTypeFunction               Op = 33
	OpConstantTrue               Op = 41
	OpConstantFalse              Op = 42
	OpConstant                   Op = 43
	OpConstantComposite          Op = 44
	OpConstantNull               Op = 46
	OpSpecConstant               Op = 50
	OpSpecConstantComposite      Op = 51
	OpFunction                   Op = 54
	OpFunctionParameter          Op = 55
	OpFunctionEnd                Op = 56
	OpFunctionCall               Op = 57
	OpVariable                   Op = 59
	OpLoad                       Op = 61
	OpStore                      Op = 62
	OpAccessChain                Op = 65
	OpPtrAccessChain             Op = 67
	OpDecorate                   Op = 71
	OpMemberDecorate             Op = 72
	OpCompositeConstruct         Op = 80
	OpCompositeExtract           Op = 81
	OpCompositeInsert            Op = 82
	OpConvertFToU                Op = 109
	OpConvertFToS                Op = 110
	OpConvertSToF                Op = 111
	OpConvertUToF                Op = 112
	OpUConvert                   Op = 113
	OpSConvert                   Op = 114
	OpFConvert                   Op = 115
	OpConvertPtrToU              Op = 117
	OpConvertUToPtr              Op = 120
	OpBitcast                    Op = 124
	OpSNegate                    Op = 126
	OpFNegate                    Op = 127
	OpIAdd                       Op = 128
	OpFAdd                       Op = 129
	OpISub                       Op = 130
	OpFSub                       Op = 131
	OpIMul                       Op = 132
	OpFMul                       Op = 133
	OpUDiv                       Op = 134
	OpSDiv                       Op = 135
	OpFDiv                       Op = 136
	OpUMod                       Op = 137
	OpIAddCarry                  Op = 149
	OpUMulExtended               Op = 151
	OpSMulExtended               Op = 152
	OpLogicalEqual               Op = 164
	OpLogicalNotEqual            Op = 165
	OpLogicalOr                  Op = 166
	OpLogicalAnd                 Op = 167
	OpLogicalNot                 Op = 168
	OpSelect                     Op = 169
	OpIEqual                     Op = 170
	OpINotEqual                  Op = 171
	OpULessThan                  Op = 176
	OpSLessThan                  Op = 177
	OpULessThanEqual             Op = 178
	OpSLessThanEqual             Op = 179
	OpFOrdEqual                  Op = 180
	OpFUnordNotEqual             Op = 183
	OpFOrdLessThan               Op = 184
	OpFOrdLessThanEqual          Op = 188
	OpShiftRightLogical          Op = 194
	OpShiftRightArithmetic       Op = 195
	OpShiftLeftLogical           Op = 196
	OpBitwiseOr                  Op = 197
	OpBitwiseXor                 Op = 198
	OpBitwiseAnd                 Op = 199
	OpNot                        Op = 200
	OpBitFieldInsert             Op = 201
	OpBitFieldSExtract           Op = 202
	OpBitFieldUExtract           Op = 203
	OpBitReverse                 Op = 204
	OpBitCount                   Op = 205
	OpControlBarrier             Op = 224
	OpMemoryBarrier              Op = 225
	OpAtomicLoad                 Op = 227
	OpAtomicStore                Op = 228
	OpAtomicExchange             Op = 229
	OpAtomicCompareExchange      Op = 230
	OpAtomicIAdd                 Op = 234
	OpAtomicSMin                 Op = 236
	OpAtomicUMin                 Op = 237
	OpAtomicSMax                 Op = 238
	OpAtomicUMax                 Op = 239
	OpAtomicAnd                  Op = 240
	OpAtomicOr                   Op = 241
	OpAtomicXor                  Op = 242
	OpLoopMerge                  Op = 246
	OpSelectionMerge             Op = 247
	OpLabel                      Op = 248
	OpBranch                     Op = 249
	OpBranchConditional          Op = 250
	OpReturn                     Op = 253
	OpGroupAll                   Op = 261
	OpGroupAny                   Op = 262
	OpGroupIAdd                  Op = 264
	OpGroupUMin                  Op = 267
	OpGroupSMin                  Op = 268
	OpGroupUMax                  Op = 270
	OpGroupSMax                  Op = 271
	OpGroupNonUniformAll         Op = 334
	OpGroupNonUniformAny         Op = 335
	OpGroupNonUniformShuffle     Op = 345
	OpGroupNonUniformShuffleXor  Op = 346
	OpGroupNonUniformIAdd        Op = 349
	OpGroupNonUniformSMin        Op = 353
	OpGroupNonUniformUMin        Op = 354
	OpGroupNonUniformSMax        Op = 356
	OpGroupNonUniformUMax        Op = 357
	OpFmaKHR                     Op = 4427
	OpTypeCooperativeMatrixKHR   Op = 4456
	OpCooperativeMatrixLoadKHR   Op = 4457
	OpCooperativeMatrixStoreKHR  Op = 4458
	OpCooperativeMatrixMulAddKHR Op = 4459
	OpSubgroupShuffleINTEL       Op = 5571
	OpSubgroupShuffleXorINTEL    Op = 5574
	OpAtomicFAddEXT              Op = 6035
)

// Values of ExecutionModel.
const (
	ExecutionModelGLCompute = 5
	ExecutionModelKernel    = 6
)

// Values of AddressingModel.
const (
	AddressingModelPhysical64              = 2
	AddressingModelPhysicalStorageBuffer64 = 5348
)

// Values of MemoryModel.
const (
	MemoryModelGLSL450 = 1
	MemoryModelOpenCL  = 2
	MemoryModelVulkan  = 3
)

// Values of ExecutionMode.
const (
	ExecutionModeLocalSize                = 17
	ExecutionModeContractionOff           = 31
	ExecutionModeSubgroupSize             = 35
	ExecutionModeDenormPreserve           = 4459
	ExecutionModeSignedZeroInfNanPreserve = 4461
	ExecutionModeRoundingModeRTE          = 4462
)

// Values of StorageClass.
const (
	StorageClassUniformConstant       = 0
	StorageClassInput                 = 1
	StorageClassWorkgroup             = 4
	StorageClassCrossWorkgroup        = 5
	StorageClassPrivate               = 6
	StorageClassFunction              = 7
	StorageClassPushConstant          = 9
	StorageClassPhysicalStorageBuffer = 5349
)

// Values of Decoration.
const (
	DecorationSpecId            = 1
	DecorationBlock             = 2
	DecorationBuiltIn           = 11
	DecorationConstant          = 22
	DecorationCoherent          = 23
	DecorationOffset            = 35
	DecorationLinkageAttributes = 41
	DecorationNoContraction     = 42
	DecorationAlignment         = 44
)

// Values of LinkageType.
const (
	LinkageTypeImport = 1
)

// Values of BuiltIn.
const (
	BuiltInNumWorkgroups             = 24
	BuiltInWorkgroupSize             = 25
	BuiltInWorkgroupId               = 26
	BuiltInLocalInvocationId         = 27
	BuiltInSubgroupId                = 40
	BuiltInSubgroupLocalInvocationId = 41
)

// Values of SelectionControl.
const (
	SelectionControlMaskNone = 0
)

// Values of LoopControl.
const (
	LoopControlMaskNone = 0
)

// Values of FunctionControl.
const (
	FunctionControlMaskNone = 0
)

// Values of MemorySemantics.
const (
	MemorySemanticsMaskNone                 = 0
	MemorySemanticsAcquireMask              = 0x2
	MemorySemanticsReleaseMask              = 0x4
	MemorySemanticsAcquireReleaseMask       = 0x8
	MemorySemanticsUniformMemoryMask        = 0x40
	MemorySemanticsWorkgroupMemoryMask      = 0x100
	MemorySemanticsCrossWorkgroupMemoryMask = 0x200
	MemorySemanticsMakeAvailableMask        = 0x2000
	MemorySemanticsMakeVisibleMask          = 0x4000
)

// Values of MemoryAccess.
const (
	MemoryAccessAlignedMask           = 0x2
	MemoryAccessNonPrivatePointerMask = 0x20
)

// Values of Scope.
const (
	ScopeDevice    = 1
	ScopeWorkgroup = 2
	ScopeSubgroup  = 3
)

// Values of GroupOperation.
const (
	GroupOperationReduce = 0
)

// Values of Capability.
const (
	CapabilityShader                         = 1
	CapabilityAddresses                      = 4
	CapabilityLinkage                        = 5
	CapabilityKernel                         = 6
	CapabilityVector16                       = 7
	CapabilityFloat16                        = 9
	CapabilityFloat64                        = 10
	CapabilityInt64                          = 11
	CapabilityInt64Atomics                   = 12
	CapabilityGroups                         = 18
	CapabilityInt16                          = 22
	CapabilityInt8                           = 39
	CapabilitySubgroupDispatch               = 58
	CapabilityGroupNonUniform                = 61
	CapabilityGroupNonUniformVote            = 62
	CapabilityGroupNonUniformArithmetic      = 63
	CapabilityGroupNonUniformShuffle         = 65
	CapabilityFloat8EXT                      = 4212
	CapabilityFloat8CooperativeMatrixEXT     = 4213
	CapabilityStorageBuffer16BitAccess       = 4433
	CapabilityStorageBuffer8BitAccess        = 4448
	CapabilityDenormPreserve                 = 4464
	CapabilitySignedZeroInfNanPreserve       = 4466
	CapabilityRoundingModeRTE                = 4467
	CapabilityBFloat16TypeKHR                = 5116
	CapabilityBFloat16CooperativeMatrixKHR   = 5118
	CapabilityVulkanMemoryModel              = 5345
	CapabilityVulkanMemoryModelDeviceScope   = 5346
	CapabilityPhysicalStorageBufferAddresses = 5347
	CapabilitySubgroupShuffleINTEL           = 5568
	CapabilityCooperativeMatrixKHR           = 6022
	CapabilityFMAKHR                         = 6030
	CapabilityAtomicFloat32AddEXT            = 6033
	CapabilityAtomicFloat64AddEXT            = 6034
)

// Values of CooperativeMatrixOperands.
const (
	CooperativeMatrixOperandsMatrixASignedComponentsKHRMask      = 0x1
	CooperativeMatrixOperandsMatrixBSignedComponentsKHRMask      = 0x2
	CooperativeMatrixOperandsMatrixCSignedComponentsKHRMask      = 0x4
	CooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask = 0x8
)

// Values of CooperativeMatrixLayout.
const (
	CooperativeMatrixLayoutRowMajorKHR    = 0
	CooperativeMatrixLayoutColumnMajorKHR = 1
)

// Values of CooperativeMatrixUse.
const (
	CooperativeMatrixUseMatrixAKHR           = 0
	CooperativeMatrixUseMatrixBKHR           = 1
	CooperativeMatrixUseMatrixAccumulatorKHR = 2
)

// Values of FPEncoding.
const (
	FPEncodingBFloat16KHR   = 0
	FPEncodingFloat8E4M3EXT = 4214
	FPEncodingFloat8E5M2EXT = 4215
)

// The instructions of GLSL.std.450.
const (
	GLSLstd450RoundEven   = 2
	GLSLstd450Trunc       = 3
	GLSLstd450FAbs        = 4
	GLSLstd450SAbs        = 5
	GLSLstd450FSign       = 6
	GLSLstd450Floor       = 8
	GLSLstd450Ceil        = 9
	GLSLstd450Sin         = 13
	GLSLstd450Cos         = 14
	GLSLstd450Tanh        = 21
	GLSLstd450Exp2        = 29
	GLSLstd450Log2        = 30
	GLSLstd450Sqrt        = 31
	GLSLstd450InverseSqrt = 32
	GLSLstd450UMin        = 38
	GLSLstd450SMin        = 39
	GLSLstd450UMax        = 41
	GLSLstd450SMax        = 42
	GLSLstd450Fma         = 50
	GLSLstd450FindUMsb    = 75
	GLSLstd450NMin        = 79
	GLSLstd450NMax        = 80
)

// The instructions of OpenCL.std.
const (
	OpenCLstdCeil         = 12
	OpenCLstdCos          = 14
	OpenCLstdFabs         = 23
	OpenCLstdFloor        = 25
	OpenCLstdFma          = 26
	OpenCLstdFmax         = 27
	OpenCLstdFmin         = 28
	OpenCLstdRint         = 53
	OpenCLstdSin          = 57
	OpenCLstdSqrt         = 61
	OpenCLstdTanh         = 63
	OpenCLstdTrunc        = 66
	OpenCLstdNative_exp2  = 84
	OpenCLstdNative_log2  = 87
	OpenCLstdNative_recip = 90
	OpenCLstdNative_rsqrt = 91
	OpenCLstdClz          = 151
	OpenCLstdSMax         = 156
	OpenCLstdUMax         = 157
	OpenCLstdSMin         = 158
	OpenCLstdUMin         = 159
	OpenCLstdSMul_hi      = 160
	OpenCLstdPopcount     = 166
	OpenCLstdUMul_hi      = 203
)
