//! How many threads to use, when the command line does not say.

use std::num::NonZeroUsize;
use std::thread;

/// The bytes of input that repay the cost of one more thread.
const BYTES_PER_THREAD: usize = 192 << 10;

/// The job server of the make or cargo that started us, and the jobs that we hold until the end.
pub struct Threads {
    server: Option<jobserver::Client>,
    jobs: Vec<jobserver::Acquired>,
}

impl Threads {
    /// To be called before any file is opened.
    #[expect(unsafe_code, reason = "the server is reached through inherited file descriptors")]
    pub fn from_environment() -> Self {
        // SAFETY: no file has been opened yet, so nothing else owns the descriptors that the
        // environment names, and they are checked to be pipes.
        let server = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
        Self { server, jobs: Vec::new() }
    }

    /// As many threads as the input is worth, the machine has, and the job server can spare now.
    pub fn claim_for(&mut self, input_size: usize) -> Option<NonZeroUsize> {
        let useful = Some(input_size / BYTES_PER_THREAD).filter(|&count| count > 1)?;
        let wanted = useful.min(thread::available_parallelism().ok()?.get());
        let Some(server) = &self.server else { return NonZeroUsize::new(wanted) };
        self.jobs.extend((1..wanted).map_while(|_| server.try_acquire().ok()?));
        NonZeroUsize::new(self.jobs.len() + 1)
    }
}
