//! CLBlast's status codes.

use std::io::Write;

use isobit_blas::call::{Class, Fault, Parameter};

macro_rules! statuses {
    ($($name:ident = $code:literal),+ $(,)?) => {
        /// A call's outcome. Those that this library never gives are here for the header.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        #[allow(dead_code)]
        pub enum Status {
            $($name = $code),+
        }

        #[cfg(test)]
        pub const ALL: &[Status] = &[$(Status::$name),+];
    };
}

statuses! {
    Success = 0, OpenCLCompilerNotAvailable = -3, TempBufferAllocFailure = -4,
    OpenCLOutOfResources = -5, OpenCLOutOfHostMemory = -6, OpenCLBuildProgramFailure = -11,
    InvalidValue = -30, InvalidCommandQueue = -36, InvalidMemObject = -38, InvalidBinary = -42,
    InvalidBuildOptions = -43, InvalidProgram = -44, InvalidProgramExecutable = -45,
    InvalidKernelName = -46, InvalidKernelDefinition = -47, InvalidKernel = -48,
    InvalidArgIndex = -49, InvalidArgValue = -50, InvalidArgSize = -51, InvalidKernelArgs = -52,
    InvalidLocalNumDimensions = -53, InvalidLocalThreadsTotal = -54, InvalidLocalThreadsDim = -55,
    InvalidGlobalOffset = -56, InvalidEventWaitList = -57, InvalidEvent = -58,
    InvalidOperation = -59, InvalidBufferSize = -61, InvalidGlobalWorkSize = -63,
    InsufficientMemoryY = -1007, InsufficientMemoryX = -1008, InsufficientMemoryC = -1009,
    InsufficientMemoryB = -1010, InsufficientMemoryA = -1011, InvalidIncrementY = -1012,
    InvalidIncrementX = -1013, InvalidLeadDimC = -1014, InvalidLeadDimB = -1015,
    InvalidLeadDimA = -1016, InvalidDimension = -1017, InvalidVectorY = -1018,
    InvalidVectorX = -1019, InvalidMatrixC = -1020, InvalidMatrixB = -1021, InvalidMatrixA = -1022,
    NotImplemented = -1024, InsufficientMemoryZ = -2036, InvalidIncrementZ = -2037,
    InvalidVectorZ = -2038, UnexpectedError = -2039, UnknownError = -2040, DatabaseError = -2041,
    InsufficientMemoryScalar = -2042, InvalidVectorScalar = -2043, NoDoublePrecision = -2044,
    NoHalfPrecision = -2045, InvalidLocalMemUsage = -2046, MissingOverrideParameter = -2047,
    InvalidOverrideKernel = -2048, InvalidBatchCount = -2049, InsufficientMemoryTemp = -2050,
}

impl Status {
    /// Those for an operand's buffer: if it is none, and if it is too small.
    pub fn of_buffer(operand: Parameter) -> [Self; 2] {
        match operand {
            Parameter::A | Parameter::Ap => [Self::InvalidMatrixA, Self::InsufficientMemoryA],
            Parameter::B => [Self::InvalidMatrixB, Self::InsufficientMemoryB],
            Parameter::C => [Self::InvalidMatrixC, Self::InsufficientMemoryC],
            Parameter::X => [Self::InvalidVectorX, Self::InsufficientMemoryX],
            Parameter::Y => [Self::InvalidVectorY, Self::InsufficientMemoryY],
            Parameter::Z => [Self::InvalidVectorZ, Self::InsufficientMemoryZ],
            _ => [Self::InvalidVectorScalar, Self::InsufficientMemoryScalar],
        }
    }
}

impl From<Fault> for Status {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Value(Parameter::Lda) => Self::InvalidLeadDimA,
            Fault::Value(Parameter::Ldb) => Self::InvalidLeadDimB,
            Fault::Value(Parameter::Ldc) => Self::InvalidLeadDimC,
            Fault::Value(Parameter::IncX) => Self::InvalidIncrementX,
            Fault::Value(Parameter::IncY) => Self::InvalidIncrementY,
            Fault::Value(Parameter::IncZ) => Self::InvalidIncrementZ,
            Fault::Value(parameter) if parameter.class() == Class::Size => Self::InvalidDimension,
            Fault::Value(_) => Self::InvalidValue,
            Fault::Room(operand) => Self::of_buffer(operand)[1],
            Fault::Failed(error) => error.into(),
        }
    }
}

impl From<isobit::Error> for Status {
    /// No code says as much as the message, so that is printed, as CLBlast prints its own.
    fn from(error: isobit::Error) -> Self {
        _ = writeln!(std::io::stderr(), "isobit: {error}");
        match error {
            isobit::Error::Device(_) => Self::UnknownError,
            isobit::Error::Memory(_) => Self::OpenCLOutOfHostMemory,
            _ => Self::InvalidValue,
        }
    }
}
