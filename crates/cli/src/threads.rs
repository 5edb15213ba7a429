//! How many threads to use, when the command line does not say.

use std::num::NonZeroUsize;
use std::thread;

/// The bytes of input that repay the cost of one more thread.
const BYTES_PER_THREAD: usize = 192 << 10;

/// The job server of the make or cargo that started us, if any.
pub struct Threads(Option<jobserver::Client>);

impl Threads {
    /// To be called before any file is opened.
    #[expect(unsafe_code, reason = "the server is reached through inherited file descriptors")]
    pub fn from_environment() -> Self {
        // SAFETY: no file has been opened yet, so nothing else owns the descriptors that the
        // environment names, and they are checked to be pipes.
        Self(unsafe { jobserver::Client::from_env_ext(true) }.client.ok())
    }

    /// Unless `options` say how many threads to use, gives them as many as the input is worth, the
    /// machine has, and the job server can spare now. The jobs go back when the result is dropped.
    pub fn claim(
        &self,
        options: &mut sedge::Options,
        input_size: usize,
    ) -> Vec<jobserver::Acquired> {
        let useful = input_size / BYTES_PER_THREAD;
        if options.threads.is_some() || useful <= 1 {
            return Vec::new();
        }
        let wanted = useful.min(thread::available_parallelism().map_or(1, usize::from));
        let spared = |server: &jobserver::Client| {
            (1..wanted).map_while(|_| server.try_acquire().ok()?).collect()
        };
        let jobs: Option<Vec<_>> = self.0.as_ref().map(spared);
        options.threads = NonZeroUsize::new(jobs.as_ref().map_or(wanted, |jobs| jobs.len() + 1));
        jobs.unwrap_or_default()
    }
}
